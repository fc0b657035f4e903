# The handover's priority class, and two examples.
#
# A group takes this class for the seconds in which executors replace its placeholders, so that
# no waiting job of its queue takes the freed room. Keep it above every class that jobs use.
apiVersion: scheduling.k8s.io/v1
kind: PriorityClass
metadata:
  name: spark-volcano-handover
value: 1000000000
preemptionPolicy: Never
description: For PodGroups while executors replace placeholders. Not for pods.
---
# Examples for spark.volcano.priorityClassName.
apiVersion: scheduling.k8s.io/v1
kind: PriorityClass
metadata:
  name: spark-high
value: 2000
preemptionPolicy: Never
---
apiVersion: scheduling.k8s.io/v1
kind: PriorityClass
metadata:
  name: spark-low
value: -1000
preemptionPolicy: Never
