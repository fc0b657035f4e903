"""Seeded properties of the planner's parsers. integration/differential compares them with Spark."""

import random
from functools import partial

import pytest

from spark_volcano._errors import InputError
from spark_volcano._planner.inputs import arguments, keys, values
from spark_volcano._planner.inputs.conf import Conf
from spark_volcano._planner.inputs.properties import format_properties, parse_properties

PIECES = [*"0019.,:=+-_ \t\n\\#!emgkihsdé٣²", "${", "}", "9" * 400, "NoSchedule", "true", "\\u"]
PARSERS = {key.name: key.parse for key in keys.KEYS} | {
    "size": partial(values.mebibytes, version=(4, 3)),
    "heap": partial(values.mebibytes, version=(3, 5), bare=None),
    "factor": values.factor,
    "cores": values.cores,
    "label": values.label_value,
}


@pytest.fixture
def draw(request):
    return random.Random(request.node.name)


def text(draw, most=5):
    return "".join(draw.choices(PIECES, k=draw.randint(0, most)))


@pytest.mark.parametrize("name", PARSERS)
def test_any_value_is_read_or_refused_with_its_key_and_a_sentence(draw, name):
    refusals = []
    for _ in range(200):
        try:
            Conf({name: text(draw)}, {}).get(name, PARSERS[name])
        except InputError as error:
            refusals.append(str(error))
    assert refusals
    # Python's own messages, such as `invalid literal for int()`, have no full stop.
    assert [each for each in refusals if not (each.startswith(name) and each[-1] == ".")] == []


def test_sizes_and_times_do_not_depend_on_their_unit(draw):
    for _ in range(200):
        n = draw.randint(1, 2000)
        sizes = (f"{n}g", f"{n}GB", f"{n}Gi", f"{n << 10}", f"{n << 20}k", f"{(n << 30) + 9}b")
        assert {values.mebibytes(each, (4, 3)) for each in sizes} == {n << 10}
        times = (f"{n}h", f"{n * 60}m", f"{n * 60}MIN", f"{n * 3600}", f"{n * 3600_000}ms")
        assert [values.seconds(each) for each in times] == pytest.approx([n * 3600] * 5)


def test_tolerations_say_what_was_typed(draw):
    for _ in range(200):
        taints = [
            draw.choice(["a", "a.com/b"])
            + draw.choice(["", "=", "=007"])
            + draw.choice(["", ":NoSchedule", ":NoExecute"])
            for _ in range(draw.randint(0, 4))
        ]
        assert taints == [
            each["key"]
            + {"Equal": f"={each.get('value')}", "Exists": ""}[each["operator"]]
            + (f":{each['effect']}" if "effect" in each else "")
            for each in values.tolerations(draw.choice([",", " , "]).join(taints))
        ]


def test_properties_survive_being_written(draw):
    for _ in range(300):
        properties = {text(draw): text(draw).strip(" \t") for _ in range(3)}
        assert parse_properties(format_properties(properties), "f") == properties


def test_options_are_found_in_any_spelling_and_end_at_the_application(draw):
    with_value = sorted(arguments.VALUE_OPTIONS)
    for _ in range(300):
        given, words = [], []
        for name in draw.choices([*with_value, "--verbose"], k=draw.randint(0, 5)):
            value = draw.choice(["--name", "a.py", "a b", "é", "-c"]) + "=" * (name == "--conf")
            spellings = [[name, value], [f"{name}={value}"]]
            given.append((name, "" if name == "--verbose" else value))
            words += draw.choice([[name], ["-v"]] if name == "--verbose" else spellings)
        application = ["job.py", *draw.choices(with_value, k=draw.randint(0, 3))]

        line = arguments.parse_arguments(arguments.with_conf(words + application, {"k": "v"}))
        assert list(line.given) == [*given, ("--conf", "k=v")]
        assert list(line.application) == application
