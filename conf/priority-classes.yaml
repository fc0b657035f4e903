# The handover's priority class, and four examples.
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
# Examples for spark.volcano.priorityClassName. Only this first one evicts, where Volcano has
# `preempt` or `reclaim` on. Jobs of the others only go earlier or later in their queue.
apiVersion: scheduling.k8s.io/v1
kind: PriorityClass
metadata:
  name: spark-urgent
value: 3000
preemptionPolicy: PreemptLowerPriority
---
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
  name: spark-background
value: -5
preemptionPolicy: Never
---
# Cluster Autoscaler neither adds nor keeps a node for a value below -10.
apiVersion: scheduling.k8s.io/v1
kind: PriorityClass
metadata:
  name: spark-low
value: -1000
preemptionPolicy: Never
