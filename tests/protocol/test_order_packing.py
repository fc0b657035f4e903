"""The line under `controller --pack`."""

from dataclasses import replace

import pytest

from spark_volcano._protocol.order import DOUBT
from spark_volcano._protocol.room import Need, Shape, pack
from spark_volcano._protocol.short_first import SHORT
from spark_volcano._protocol.snapshot import Queue, Reason
from tests.protocol.lines import NOW, cluster, cpus, gang, running
from tests.protocol.test_order import hidden, places

ROOMLESS = gang("roomless", 99, age=100)


def packed(*arguments, **more):
    return replace(cluster(*arguments, **more), is_packed=True)


@pytest.mark.parametrize(
    ("younger", "passes"),
    [
        pytest.param({"limit": SHORT}, True, id="short"),
        pytest.param({"limit": SHORT + 1}, False, id="long"),
        pytest.param({}, False, id="no limit"),
        pytest.param({"limit": 1, "priority": -1}, False, id="of a lower priority"),
        pytest.param({"limit": 1, "is_complete": False}, False, id="still being submitted"),
    ],
)
def test_a_short_gang_passes_an_older_one_which_is_hidden_meanwhile(younger, passes):
    found = places([gang("older", 5, age=9), gang("younger", 5, **younger)], packed())

    assert bool(found["younger"].fits_since) is passes
    assert found["older"].hidden is (Reason.ASIDE if passes else None)


@pytest.mark.parametrize(("pods", "limit", "chosen"), [(5, 50, "younger"), (6, 50, "older")])
def test_of_two_short_gangs_the_cheaper_goes_first(pods, limit, chosen):
    gangs = [gang("older", 7, age=9, limit=40), gang("younger", pods, limit=limit)]

    assert [name for name, place in places(gangs, packed()).items() if place.fits_since] == [chosen]


def test_a_short_gang_does_not_pass_an_overdue_one():
    gangs = [gang("older", 5, age=9, overdue=True), gang("short", 5, limit=1)]

    assert hidden(gangs, packed()) == {"short": Reason.OVERDUE}


def test_a_gang_that_could_not_take_the_short_ones_room_stays_shown():
    gangs = [gang("older", 5, age=9), gang("short", 2, limit=1)]

    assert hidden(gangs, packed([running("x", 4)])) == {}


def test_a_queue_passes_others_only_until_it_has_its_share():
    gangs = [gang(f"b{n}", 2, queue="b", limit=60) for n in range(4)]
    seen = packed(queues={"a": Queue(weight=9)})

    found = places([gang("older", 4, age=9, limit=3600), *gangs], seen)

    assert {name for name, place in found.items() if place.fits_since} == {"older", "b0", "b1"}


def test_no_gang_is_hidden_for_one_of_a_lower_priority():
    gangs = [gang(name, 5, age=9, priority=9) for name in "pq"]

    assert hidden([*gangs, gang("short", 1, limit=1)], packed()) == {}


def test_a_short_gang_that_does_not_start_holds_the_older_one_only_for_a_while():
    gangs, seen = [gang("older", 5, age=9), gang("short", 5, limit=1, may_nominate=True)], packed()
    gangs += [gang(f"also-{n}", 5, limit=2) for n in range(5)]
    first = places(gangs, seen)
    last = {("ns", name): place for name, place in first.items()}

    later = places([*gangs, ROOMLESS], seen, now=NOW + DOUBT, last=last)

    assert (first["short"].nodes, later["short"].nodes) == (({"x": 5},), ())
    assert later["older"].hidden is None


def test_pods_are_nominated_to_the_fullest_nodes_while_a_gang_lacks_room():
    seen = packed([running("y", 6)], {"x": 8, "y": 8})
    small = gang("small", 3, may_nominate=True)

    assert places([ROOMLESS, small], seen)["small"].nodes == ({"y": 2, "x": 1},)
    assert places([small], seen)["small"].nodes == ()


def test_two_gangs_are_not_nominated_to_the_same_room():
    gangs = [ROOMLESS, *(gang(name, 2, may_nominate=True) for name in "ab")]

    found = places(gangs, packed([running("y", 6)], {"x": 8, "y": 8}))

    assert (found["a"].nodes, found["b"].nodes) == (({"y": 2},), ({"x": 2},))


@pytest.mark.parametrize(
    ("small", "passes"),
    [
        ({"may_nominate": True}, True),
        ({}, False),
        ({"may_nominate": True, "is_complete": False}, False),
    ],
)
def test_nomination_keeps_a_gang_out_of_kept_room(small, passes):
    large = gang("large", 2, cpu=4, age=100, overdue=True)
    seen = packed([running("x", 4)], {"x": 7, "y": 4})

    found = places([large, gang("small", 2, **small)], seen)["small"]

    assert (found.hidden, found.nodes) == ((None, ({"x": 2},)) if passes else (Reason.OVERDUE, ()))


def test_each_role_keeps_its_nodes_where_the_driver_must_be_placed_first():
    each = tuple(cpus(1).items())
    shape = Shape("a", (Need(each, 2, frozenset("xy")), Need(each, 1, frozenset("x"))))

    _, spread = pack(shape, cluster(nodes={"x": 1, "y": 2}).free, "xy")

    assert spread == ({"y": 2}, {"x": 1})
