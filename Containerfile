# The image of the controller and of `gc`. It has no Spark.
#   docker build -f Containerfile -t REGISTRY/spark-volcano:0.1.0 .
FROM python:3.12-slim AS build
COPY pyproject.toml README.md /src/
COPY spark_volcano /src/spark_volcano
COPY conf /src/conf
COPY podtemplates /src/podtemplates
COPY docs/keys.md /src/docs/
RUN pip install --no-cache-dir --prefix=/install /src

FROM python:3.12-slim
COPY --from=build /install /usr/local
USER 185
ENTRYPOINT ["spark-volcano"]
