# Three pods that start together every hour. See docs/workloads/volcano-job.md.
apiVersion: batch.volcano.sh/v1alpha1
kind: CronJob
metadata:
  name: hourly
spec:
  schedule: "0 * * * *"
  concurrencyPolicy: Forbid
  jobTemplate:
    spec:
      tasks:
        - name: worker
          replicas: 3
          template:
            spec:
              restartPolicy: Never
              containers:
                - name: worker
                  image: busybox:1.37
                  command: [date]
                  resources:
                    limits: {cpu: "1", memory: 64Mi}
