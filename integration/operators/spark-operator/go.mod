// Only the CRDs of spark-operator are read from this module. Nothing is built.
module spark-volcano/integration/operators/spark-operator

go 1.26.0

require github.com/kubeflow/spark-operator/v2 v2.5.2
