# A head and two workers for Ray Serve. See docs/workloads/ray.md.
apiVersion: ray.io/v1
kind: RayService
metadata:
  name: scores
spec:
  serveConfigV2: |
    applications:
      - {name: scores, import_path: "scores:app"}  # Your own module, in the image.
  rayClusterConfig:
    rayVersion: "2.52.0"
    headGroupSpec:
      rayStartParams: {}
      template:
        spec:
          containers:
            - name: head
              image: rayproject/ray:2.52.0
              resources:
                requests: {cpu: "1", memory: 2Gi}
    workerGroupSpecs:
      - groupName: cpu
        minReplicas: 2
        maxReplicas: 4
        rayStartParams: {}
        template:
          spec:
            containers:
              - name: worker
                image: rayproject/ray:2.52.0
                resources:
                  requests: {cpu: "1", memory: 1Gi}
