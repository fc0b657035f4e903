{{- /* As conf/priority-classes.yaml, which says what each is for. */ -}}
{{- if .Values.priorityClasses }}
apiVersion: scheduling.k8s.io/v1
kind: PriorityClass
metadata:
  name: spark-volcano-handover
  {{ include "spark-volcano.kept" $ }}
value: 1000000000
preemptionPolicy: Never
description: For PodGroups while executors replace placeholders. Not for pods.
---
apiVersion: scheduling.k8s.io/v1
kind: PriorityClass
metadata:
  name: spark-urgent
  {{ include "spark-volcano.kept" $ }}
value: 3000
preemptionPolicy: PreemptLowerPriority
---
apiVersion: scheduling.k8s.io/v1
kind: PriorityClass
metadata:
  name: spark-high
  {{ include "spark-volcano.kept" $ }}
value: 2000
preemptionPolicy: Never
---
apiVersion: scheduling.k8s.io/v1
kind: PriorityClass
metadata:
  name: spark-background
  {{ include "spark-volcano.kept" $ }}
value: -5
preemptionPolicy: Never
---
apiVersion: scheduling.k8s.io/v1
kind: PriorityClass
metadata:
  name: spark-low
  {{ include "spark-volcano.kept" $ }}
value: -1000
preemptionPolicy: Never
{{- end }}
