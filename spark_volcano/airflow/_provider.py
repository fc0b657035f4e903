"""The entry point by which Airflow lists this package as a provider."""


def get_provider_info() -> dict[str, object]:
    modules = [{"integration-name": "Volcano", "python-modules": ["spark_volcano.airflow"]}]
    return {
        "package-name": "spark-volcano",
        "name": "Spark on Volcano",
        "description": "Runs a Spark job on Kubernetes as one gang, in a Volcano queue.",
        "integrations": [{"integration-name": "Volcano", "external-doc-url": "https://volcano.sh"}],
        "operators": modules,
        "triggers": modules,
    }
