#!/bin/bash
# The test image's entry point. Spark passes `driver ARGS...` or `executor`.
set -eu

# Hadoop refuses a user with no name, which `runAsUser` can give.
if ! id -un >/dev/null 2>&1 && [ -w /etc/passwd ]; then
  echo "user$(id -u):x:$(id -u):$(id -g)::/tmp:/bin/sh" >>/etc/passwd
fi

role=${1:-}
if [ "$role" = driver ]; then
  shift
  # Executors reach the driver by its address, so the cluster needs no DNS and no kube-proxy.
  address=$SPARK_DRIVER_BIND_ADDRESS
  exec "$SPARK_HOME/bin/spark-submit" --deploy-mode client \
    --conf "spark.driver.host=$address" --conf "spark.driver.bindAddress=$address" "$@"
elif [ "$role" = executor ]; then
  jvm=("-Xmx$SPARK_EXECUTOR_MEMORY" -cp "${SPARK_CONF_DIR:-}:$SPARK_HOME/jars/*:${SPARK_CLASSPATH:-}")
  for ((index = 0; ; index++)); do
    option=SPARK_JAVA_OPT_$index
    [ -v "$option" ] || break
    jvm+=("${!option}")
  done
  exec java "${jvm[@]}" org.apache.spark.scheduler.cluster.k8s.KubernetesExecutorBackend \
    --app-id "$SPARK_APPLICATION_ID" \
    --cores "$SPARK_EXECUTOR_CORES" \
    --driver-url "$SPARK_DRIVER_URL" \
    --executor-id "$SPARK_EXECUTOR_ID" \
    --hostname "$SPARK_EXECUTOR_POD_IP" \
    --podName "$SPARK_EXECUTOR_POD_NAME" \
    --resourceProfileId "$SPARK_RESOURCE_PROFILE_ID"
fi
exec "$@"
