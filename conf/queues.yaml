# Two example queues. Jobs choose one with spark.volcano.queue; Volcano makes `default` itself.
apiVersion: scheduling.volcano.sh/v1beta1
kind: Queue
metadata:
  name: etl
spec:
  weight: 3            # its share of a contended cluster, against the other queues' weights
  reclaimable: true
---
apiVersion: scheduling.volcano.sh/v1beta1
kind: Queue
metadata:
  name: adhoc
spec:
  weight: 1
  reclaimable: true
  capability:          # a hard cap, even on an idle cluster
    cpu: "20"
    memory: 80Gi
