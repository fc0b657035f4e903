# Three workers, and a launcher that is created once they are ready. See docs/workloads/mpijob.md.
apiVersion: kubeflow.org/v2beta1
kind: MPIJob
metadata:
  name: ring
spec:
  launcherCreationPolicy: WaitForWorkersReady
  sshAuthMountPath: /home/mpiuser/.ssh
  runPolicy:
    cleanPodPolicy: Running
  mpiReplicaSpecs:
    Launcher:
      template:
        spec:
          securityContext: {runAsUser: 1000}
          containers:
            - name: launcher
              image: mpioperator/mpi-pi:openmpi
              command: [mpirun, -n, "3", hostname]
              resources:
                requests: {cpu: 250m, memory: 256Mi}
    Worker:
      replicas: 3
      template:
        spec:
          securityContext: {runAsUser: 1000}
          containers:
            - name: worker
              image: mpioperator/mpi-pi:openmpi
              command: [/usr/sbin/sshd, -De, -f, /home/mpiuser/.sshd_config]
              resources:
                limits: {cpu: "1", memory: 1Gi}
