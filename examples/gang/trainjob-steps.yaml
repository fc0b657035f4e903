# A download that must end before three nodes start. See docs/workloads/trainjob.md.
apiVersion: trainer.kubeflow.org/v1alpha1
kind: TrainingRuntime
metadata:
  name: fetch-then-train
spec:
  mlPolicy:
    numNodes: 3
    torch: {}
  podGroupPolicy:
    volcano: {}
  template:
    spec:
      replicatedJobs:
        - name: dataset-initializer
          template:
            metadata:
              labels: {trainer.kubeflow.org/trainjob-ancestor-step: dataset-initializer}
            spec:
              template:
                spec:
                  containers:
                    - name: dataset-initializer
                      image: busybox:1.37
                      command: [echo, fetched]
                      resources:
                        requests: {cpu: 250m, memory: 128Mi}
        - name: node
          dependsOn:
            - {name: dataset-initializer, status: Complete}
          template:
            metadata:
              labels: {trainer.kubeflow.org/trainjob-ancestor-step: trainer}
            spec:
              template:
                spec:
                  containers:
                    - name: node
                      image: pytorch/pytorch:2.7.1-cuda12.8-cudnn9-runtime
                      command: [torchrun, --no-python, printenv, RANK, WORLD_SIZE]
                      resources:
                        requests: {cpu: "1", memory: 2Gi}
---
apiVersion: trainer.kubeflow.org/v1alpha1
kind: TrainJob
metadata:
  name: tune
spec:
  runtimeRef: {kind: TrainingRuntime, name: fetch-then-train}
