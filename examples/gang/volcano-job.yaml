# A master and two workers that print what --dlrover gives them. See docs/workloads/volcano-job.md.
apiVersion: batch.volcano.sh/v1alpha1
kind: Job
metadata:
  name: elastic
spec:
  policies:
    - {event: TaskCompleted, action: CompleteJob}
  tasks:
    - name: master
      replicas: 1
      template:
        spec:
          restartPolicy: Never
          containers:
            - name: master
              image: busybox:1.37
              command: [sh, -c, 'echo "master $*"; sleep 600', sh, --port=50001]
              resources:
                limits: {cpu: "1", memory: 256Mi}
    - name: worker
      replicas: 2
      template:
        spec:
          restartPolicy: Never
          containers:
            - name: worker
              image: busybox:1.37
              command: [sh, -c, 'echo "rank $NODE_RANK of $NODE_NUM at $DLROVER_MASTER_ADDR"']
              resources:
                limits: {cpu: "1", memory: 256Mi}
