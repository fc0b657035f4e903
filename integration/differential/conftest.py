import os
from pathlib import Path

import pytest

from integration.differential.real_spark import RealSpark
from spark_volcano._planner.inputs.installation import find_spark_home


@pytest.fixture(scope="session")
def spark(tmp_path_factory):
    home = Path(os.environ.get("DIFFERENTIAL_SPARK_HOME") or find_spark_home({}))
    with pytest.MonkeyPatch.context() as patch:
        for name in list(os.environ):
            if name.startswith(("SPARK_", "HADOOP_", "KUBE")) or name == "JAVA_TOOL_OPTIONS":
                patch.delenv(name)
        patch.setenv("OF_THE_SUBMITTER", "0.5")
        spark = RealSpark(home, tmp_path_factory.mktemp("jvm"))
    yield spark
    spark.close()


@pytest.fixture
def env(spark, tmp_path):
    return {
        "SPARK_HOME": str(spark.home),
        "SPARK_CONF_DIR": str(tmp_path),
        "OF_THE_SUBMITTER": "0.5",
    }
