# An autoscaling cluster that starts with two workers, for one job. See docs/workloads/ray.md.
apiVersion: ray.io/v1
kind: RayJob
metadata:
  name: census
spec:
  entrypoint: python -c "import ray; ray.init(); print(len(ray.nodes()), 'nodes')"
  shutdownAfterJobFinishes: true
  rayClusterSpec:
    rayVersion: "2.52.0"
    enableInTreeAutoscaling: true
    headGroupSpec:
      rayStartParams: {}
      template:
        spec:
          containers:
            - name: head
              image: rayproject/ray:2.52.0
              resources:
                requests: {cpu: 500m, memory: 2Gi}
    workerGroupSpecs:
      - groupName: cpu
        minReplicas: 2
        maxReplicas: 8
        rayStartParams: {}
        template:
          spec:
            containers:
              - name: worker
                image: rayproject/ray:2.52.0
                resources:
                  requests: {cpu: "1", memory: 1Gi}
