# A helper beside Spark, for either role:
#   --conf spark.kubernetes.executor.podTemplateFile=podtemplates/sidecar.yaml
#
# Its requests count toward the gang. This one prints a file that the job writes.
apiVersion: v1
kind: Pod
spec:
  containers:
    - name: spark
      volumeMounts:
        - name: audit
          mountPath: /var/log/audit
  initContainers:
    # With restartPolicy: Always (Kubernetes 1.29+) it runs beside Spark and stops when Spark does.
    # Listed under `containers`, it would keep the pod and its room after the job has ended.
    - name: audit
      restartPolicy: Always
      image: busybox:1.37
      command:
        - sh
        - -c
        - trap exit TERM; tail -F /var/log/audit/events.log & wait
      resources:
        requests:
          cpu: 50m
          memory: 32Mi
        limits:
          memory: 32Mi
      volumeMounts:
        - name: audit
          mountPath: /var/log/audit
  volumes:
    - name: audit
      emptyDir: {}
