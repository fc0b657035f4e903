"""The command line, properties files and the environment, in Spark's order."""

import os

import pytest

from spark_volcano._errors import InputError
from spark_volcano._planner.inputs.arguments import passes_through, with_conf
from spark_volcano._planner.inputs.job import read_job
from spark_volcano._planner.inputs.properties import format_properties, parse_properties
from tests.planner.jobs import cluster, install_spark, job, refusal, told, write

KEY = "spark.executor.memory"


def test_precedence(spark_home):
    write("base", f"{KEY} 3g")
    write("extra", f"{KEY} 4g")
    write("later", f"{KEY} 5g")
    env = {"SPARK_EXECUTOR_MEMORY": "1g"}
    assert job(**env).conf[KEY] == "1g"
    write(spark_home / "conf" / "spark-defaults.conf", f"{KEY} 2g")
    assert job(**env).conf[KEY] == "2g"
    options = ""
    for stronger, size in (
        ("--properties-file base", "3g"),
        ("--extra-properties-file extra --extra-properties-file later", "5g"),
        (f"-c {KEY}=9g --conf={KEY}=6g", "6g"),
        ("--executor-memory 9g --executor-memory=7g", "7g"),
    ):
        options = f"{stronger} {options}"
        assert job(options, **env).conf[KEY] == size


def test_a_properties_file_replaces_the_defaults(spark_home):
    write(spark_home / "conf" / "spark-defaults.conf", f"{KEY} 2g")
    write("own", "")
    assert KEY not in job("--properties-file own").conf
    assert job("--properties-file own --load-spark-defaults").conf[KEY] == "2g"
    assert job("--extra-properties-file own").conf[KEY] == "2g"


def test_conf_directory_and_spark_env(tmp_path):
    write("spark-defaults.conf", "spark.driver.memory 2g")
    write("spark-env.sh", "echo noise\nSPARK_EXECUTOR_MEMORY=$((2 + 1))g\n")
    conf = job(SPARK_CONF_DIR=str(tmp_path)).conf
    assert (conf["spark.driver.memory"], conf[KEY]) == ("2g", "3g")


def test_spark_is_found_on_the_path(tmp_path):
    home = install_spark(tmp_path / "other", "4.0.1")
    (home / "bin").mkdir()
    (home / "bin" / "spark-submit").touch()
    found = read_job(["a.py"], {"PATH": str(home / "bin")})
    assert (found.spark_home, found.spark_version) == (home, (4, 0))


def test_a_spark_that_is_too_old_is_refused(tmp_path):
    with pytest.raises(InputError, match=r"Spark 3\.4\.1.*3\.5 or later"):
        job(SPARK_HOME=str(install_spark(tmp_path / "old", "3.4.1")))


def test_arguments_after_the_application_are_its_own():
    read = job("--num-executors 3", f"a.py --conf {KEY}=9g --num-executors 8 --nonsense")
    assert KEY not in read.conf
    assert read.conf["spark.executor.instances"] == "3"
    assert read.application[-1] == "--nonsense"


def test_added_keys_stand_last_before_the_application():
    args = ["-c", "spark.a=1", "--name", "x", "a.py", "--conf", "b"]
    assert with_conf(args, {"spark.a": "2"}) == [*args[:4], "--conf", "spark.a=2", *args[4:]]


def test_commands_that_start_no_job():
    assert passes_through(["--version"])
    assert passes_through(["--master", "k8s://x", "--kill", "ns:pod"])
    assert not passes_through(["a.py", "--help"])


def test_the_queue_option_names_the_queue():
    assert cluster("--queue etl").pod_group["spec"]["queue"] == "etl"
    assert "--queue says etl" in refusal("--queue etl spark.volcano.queue=adhoc")


def test_java_options_fill_unset_keys():
    option = f"--driver-java-options -D{KEY}=3g"
    assert job(option).conf[KEY] == "3g"
    assert job(f"{option} --executor-memory 2g").conf[KEY] == "2g"


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("a=1\nb:2\nc 3\n d \t= \t4  ", {"a": "1", "b": "2", "c": "3", "d": "4"}),
        ("# a=1\n ! b=2\nc=3 # not a comment", {"c": "3 # not a comment"}),
        ("a=1\r\nb=2\ra=3", {"a": "3", "b": "2"}),
        ("a=x,\\\n    y\nb=z\\\\\nc", {"a": "x,y", "b": "z\\", "c": ""}),
        ("# comment \\\na=1", {"a": "1"}),
        (r"a\=b\ c==d", {"a=b c": "=d"}),
        (r"a=\u00e9\t\ud83d\ude00é", {"a": "é\t😀é"}),
    ],
)
def test_properties_syntax(text, expected):
    assert parse_properties(text, "f") == expected
    assert parse_properties(format_properties(expected), "f") == expected


def test_a_key_that_a_byte_order_mark_hides_is_set_again():
    write("p", f"\ufeff{KEY} 2g\nspark.driver.memory 3g")
    planned = cluster("--properties-file p")
    assert planned.conf[KEY] == "2g"
    assert "spark.driver.memory" not in planned.conf
    assert told(planned, "byte-order mark", KEY)


@pytest.mark.parametrize(
    ("content", "parts"),
    [
        (f"{KEY} 2g".encode("utf-16"), ["UTF-16", "Save it as UTF-8"]),
        ("\nspark.jars C:\\users\\x", ["p:2", "\\u needs four hex digits"]),
        (f"{KEY} 2g # heap", [KEY, "move the comment"]),
        (f'{KEY} "2g"', [KEY, "Quotes are part of the value"]),
        (f"{KEY}\N{NO-BREAK SPACE}2g", [f"Did you mean {KEY}?", "unseen character"]),
        (f"--conf {KEY}=2g", [f"`--conf` before {KEY}", "Start the line with the key"]),
        ("--executor-memory 2g", [f"Did you mean {KEY}?"]),
        ("executor.memory 2g", [f"Did you mean {KEY}?"]),
    ],
)
def test_broken_properties(content, parts):
    message = refusal(f"--properties-file {write('p', content)}")
    assert [part for part in parts if part not in message] == []


def test_a_session_needs_no_application():
    assert read_job([], os.environ, need_application=False).application == ()


def test_an_empty_value_undoes_a_default():
    write("p", "spark.volcano.queueTimeout 1h\nspark.volcano.priorityClassName low")
    planned = cluster("--properties-file p spark.volcano.queueTimeout=")
    assert planned.settings.queue_timeout is None
    assert planned.pod_group["spec"]["priorityClassName"] == "low"
