import pytest

from spark_volcano._cli.dispatch import parser_of
from spark_volcano._cli.own_options import parse_own_options
from spark_volcano._errors import InputError


def test_own_options_stand_anywhere_before_the_application():
    argv = "-c a=1 --name -n -v -n team --queue=etl --conf=b=2 --json app.py -n 5 --json"
    flags, of_spark = parse_own_options(parser_of("doctor"), argv.split())

    assert (flags.namespace, flags.conf, flags.json) == ("team", ["a=1", "b=2"], True)
    assert " ".join(of_spark) == "--name -n -v --queue=etl app.py -n 5 --json"


def test_a_value_may_start_with_a_dash():
    flags, of_spark = parse_own_options(parser_of("render"), ["-c", "a=1", "--out", "-x", "a.py"])
    assert (flags.out, of_spark) == ("-x", ["-c", "a=1", "a.py"])


@pytest.mark.parametrize(
    ("argv", "message"),
    [("--namespce team", "Did you mean --namespace"), ("-n --json", "-n needs a value")],
)
def test_doctor_names_a_slip_in_its_own_options(argv, message):
    with pytest.raises(InputError, match=message):
        parse_own_options(parser_of("doctor"), argv.split())


@pytest.mark.parametrize("argv", [["--context", ""], ["--context="]])
def test_an_unset_variable_is_an_empty_value(argv):
    assert parse_own_options(parser_of("doctor"), argv)[0].context == ""
