"""The third and fourth rule of the line."""

import math
from dataclasses import replace

import pytest

from spark_volcano._protocol.backfill import HORIZON
from spark_volcano._protocol.order import DOUBT, FRONT_PODS, ROTATION, order
from spark_volcano._protocol.room import Shape
from spark_volcano._protocol.snapshot import HeldBack, Holder, Queue, Reason, Snapshot
from tests.protocol.lines import NOW, cluster, cpus, gang, running

LARGE = gang("large", 7, age=100, overdue=True)


def places(gangs, seen, *, now=NOW, **more):
    found = order(Snapshot(now, gangs, cluster=seen, **more))
    return {name: place for (_, name), place in found.items()}


def hidden(gangs, seen, **more):
    found = places(gangs, seen, **more)
    return {name: place.hidden for name, place in found.items() if place.hidden}


def test_a_gang_is_passed_until_it_is_overdue():
    seen, small = cluster([running("x", 4)]), gang("small", 2)

    assert hidden([gang("large", 7, age=100), small], seen) == {}
    assert hidden([LARGE, small], seen) == {"small": Reason.OVERDUE}


@pytest.mark.parametrize(
    ("small", "left", "passes"),
    [
        pytest.param({"limit": 60}, 60, True, id="it ends in time"),
        pytest.param({"limit": 61}, 60, False, id="it ends too late"),
        pytest.param({"limit": 1}, math.inf, False, id="the room may be free at any time"),
        pytest.param({"priority": 1}, 60, True, id="it has a higher priority"),
        pytest.param({"priority": -1}, 60, False, id="it has a lower priority"),
        pytest.param({"age": 200, "overdue": True}, 60, True, id="it is older, and overdue too"),
        pytest.param({"age": 200}, 60, False, id="it is only older"),
    ],
)
def test_who_passes_an_overdue_gang(small, left, passes):
    found = hidden([LARGE, gang("small", 2, **small)], cluster([running("x", 4, left=left)]))

    assert ("small" not in found) is passes


@pytest.mark.parametrize(
    ("older", "held"),
    [([4], ["0"]), ([5], []), ([4, 5], []), ([5, 4], ["1"])],
    ids=["half its size", "more", "ahead of one of more", "behind one of more"],
)
def test_a_short_timeout_passes_only_older_gangs_of_half_the_size(older, held):
    gangs = [gang(str(n), size, age=200 - n) for n, size in enumerate(older)]
    gangs.append(gang("large", 8, age=100, overdue=True))

    assert list(hidden(gangs, cluster([running("x", 4)]))) == held


def test_a_backfilled_job_that_starts_late_lets_in_none_that_ends_later():
    last = order(Snapshot(NOW, [LARGE], cluster=cluster([running("x", 4, left=60)])))
    seen = cluster([running("x", 4, left=60), running("x", 2, left=70)])

    assert "small" not in hidden([LARGE, gang("small", 2, limit=70)], seen)
    assert "small" in hidden([LARGE, gang("small", 2, limit=70)], seen, last=last)


@pytest.mark.parametrize(("priority", "passes"), [(0, False), (1, True)])
def test_a_job_of_a_higher_priority_puts_off_the_end_of_backfill(priority, passes):
    last = order(Snapshot(NOW, [LARGE], cluster=cluster([running("x", 4, left=60)])))
    late = replace(running("x", 4, age=0, left=3600), rank=(-priority, NOW, ("ns", "late")))

    found = hidden([LARGE, gang("small", 2, limit=100)], cluster([late]), last=last)
    assert ("small" not in found) is passes


@pytest.mark.parametrize("node", "xy")
def test_but_not_one_that_is_no_cause_of_the_delay(node):
    nodes, large = {"x": 8, "y": 4}, gang("large", 7, age=100, overdue=True, on="x")
    last = order(Snapshot(NOW, [large], cluster=cluster([running("x", 4, left=60)], nodes)))
    high = replace(running(node, 1, left=110), rank=(-1, NOW, ("ns", "high")))
    seen = cluster([running("x", 4, age=0, left=120), high], nodes)

    assert "small" in hidden([large, gang("small", 2, limit=100, on="x")], seen, last=last)


@pytest.mark.parametrize(("most", "passes"), [(16, True), (17, False)])
def test_a_job_that_may_grow_passes_if_other_nodes_have_room_for_all_of_it(most, passes):
    large = gang("large", 8, age=100, overdue=True, on="x")
    seen = cluster([running("x", 4)], {"x": 8, "y": 16})

    assert (not hidden([large, gang("small", 2, grows_to=most)], seen)) is passes


def test_a_job_that_cannot_be_hidden_uses_up_the_spare_room_though_it_may_grow():
    gangs = [LARGE, gang("old", 1, age=5, is_pinned=True, grows_to=2), gang("new", 1)]

    assert list(hidden(gangs, cluster([running("x", 4)]))) == ["new"]


@pytest.mark.parametrize(
    ("small", "passes"),
    [
        pytest.param({}, False, id="into room that is not needed"),
        pytest.param({"limit": 60}, True, id="it ends in time"),
        pytest.param({"on": "y"}, True, id="on other nodes"),
    ],
)
def test_where_a_job_that_may_grow_passes(small, passes):
    seen = cluster([running("x", 4, left=60)], {"x": 8, "y": 1})
    large = gang("large", 7, age=100, overdue=True, on="x")

    assert hidden([large, gang("small", 1, **small)], seen) == {}
    assert (not hidden([large, gang("small", 1, grows_to=2, **small)], seen)) is passes


@pytest.mark.parametrize(
    ("sizes", "held"), [((8, 8, 4), ["0", "1"]), ((8, 10, 4), ["1"]), ((10, 10, 4), [])]
)
def test_no_gang_is_shown_that_could_take_the_room_of_an_overdue_one_as_it_starts(sizes, held):
    gangs = [gang("large", 2, cpu=8, age=100, overdue=True, on="xyz")]
    gangs += [gang(str(n), 1, cpu=2, age=9 - n, on="xyz") for n in range(2)]

    assert list(hidden(gangs, cluster([], dict(zip("xyz", sizes, strict=True))))) == held


@pytest.mark.parametrize(("driver_on", "passes"), [("xy", False), ("y", True)])
def test_nor_one_whose_driver_could(driver_on, passes):
    large, small = gang("large", 1, cpu=8, age=100, overdue=True, on="x"), gang("small", 1, on="y")
    needs = small.shape.needs + gang("its driver", 1, on=driver_on).shape.needs
    gangs = [large, replace(small, shape=Shape("a", needs))]

    assert (not hidden(gangs, cluster([], {"x": 8, "y": 4}))) is passes


def test_the_second_overdue_gang_that_starts_keeps_its_room_too():
    gangs = [
        gang("tiny", 1, age=200, overdue=True, on="xyz"),
        gang("large", 2, cpu=8, age=100, overdue=True, on="xyz"),
        gang("small", 1, cpu=3, on="xyz"),
    ]

    assert list(hidden(gangs, cluster([], {"x": 10, "y": 8, "z": 4}))) == ["small"]


def test_overdue_gangs_that_all_have_room_start_together():
    gangs = [gang(str(n), 4, age=9 - n, overdue=True) for n in range(4)]

    assert hidden(gangs, cluster([], {"x": 8, "y": 8})) == {}


def test_room_that_it_will_not_need_is_given_out_once():
    gangs = [LARGE, gang("first", 1, age=2), gang("second", 1, age=1)]

    assert hidden(gangs, cluster([running("x", 4)])) == {"second": Reason.OVERDUE}


@pytest.mark.parametrize(("on", "passes"), [("xy", False), ("y", True)])
def test_spare_room_is_no_use_to_a_gang_that_would_land_on_an_emptier_node(on, passes):
    seen = cluster([running("y", 8)], {"x": 8, "y": 10})
    large = gang("large", 2, cpu=8, age=100, overdue=True)

    assert ("small" not in hidden([large, gang("small", 2, on=on)], seen)) is passes


@pytest.mark.parametrize("on", "xy")
def test_a_gang_passes_if_the_overdue_one_can_do_with_the_other_node(on):
    seen = cluster([Holder({"x": cpus(4), "y": cpus(6)}, NOW - 500)], {"x": 8, "y": 8})
    large = gang("large", 1, cpu=8, age=100, overdue=True)

    assert hidden([large, gang("small", 2, on=on)], seen) == {}


def test_an_overdue_gang_is_not_moved_to_the_only_node_of_the_next():
    seen = cluster([Holder({"x": cpus(6), "y": cpus(5)}, NOW - 500, NOW + 60)], {"x": 8, "y": 8})
    first = gang("first", 1, cpu=8, age=200, overdue=True, limit=1000)
    second = gang("second", 1, cpu=8, age=100, overdue=True, on="y")
    small = gang("small", 2, on="x", limit=5000)

    assert "small" not in hidden([first, small], seen)
    assert "small" in hidden([first, second, small], seen)


def test_a_gang_for_other_nodes_passes_one_that_fits_in_one_way_only():
    seen = cluster([running("y", 4)], {"x": 6, "y": 4, "z": 6, "w": 8})
    needs = (*gang("", 4, cpu=3, on="xyz").shape.needs, *gang("", 1, cpu=4, on="xyz").shape.needs)
    large = replace(LARGE, shape=Shape("a", needs))

    found = places([large, gang("other", 1, on="w")], seen)
    assert (found["large"].protects, found["other"].hidden) == (True, None)


def test_a_short_timeout_passes_no_older_gang_of_a_queue_with_a_larger_share():
    seen = cluster([running("x", 4, queue="c")], queues={"b": Queue(weight=2)})

    assert "older" not in hidden([LARGE, gang("older", 2, age=200, queue="b")], seen)
    assert "older" in hidden([LARGE, gang("older", 2, age=200)], seen)


def test_the_oldest_gangs_are_told_their_start_however_cheap_the_others():
    gangs = [gang("large", 8, age=200, overdue=True, limit=100)]
    gangs += [gang(str(n), 8, age=100 - n, limit=1000 - n) for n in range(5)]

    found = places(gangs, cluster([running("x", 8, left=60)]))
    assert [name for name, place in found.items() if place.start] == ["large", "0", "1"]


@pytest.mark.parametrize(
    ("younger", "chosen"),
    [
        pytest.param({"pods": 4, "limit": 30}, "younger", id="shorter"),
        pytest.param({"pods": 2, "limit": 50}, "younger", id="smaller"),
        pytest.param({"pods": 4, "limit": 40}, "older", id="alike"),
        pytest.param({"pods": 4, "limit": 30, "priority": -1}, "older", id="of a lower priority"),
        pytest.param({"pods": 4, "limit": 30, "overdue": True}, "older", id="overdue, and younger"),
    ],
)
def test_kept_room_is_backfilled_with_the_cheapest_gang_first(younger, chosen):
    seen = cluster([running("x", 4, left=60)])
    gangs = [LARGE, gang("older", 4, age=9, limit=40), gang("younger", **younger)]

    assert {"older", "younger"} - hidden(gangs, seen).keys() == {chosen}


def test_a_cheap_gang_passes_no_overdue_one():
    seen = cluster([running("x", 4, left=60)])
    gangs = [LARGE, gang("older", 4, age=9, limit=40, overdue=True), gang("cheap", 4, limit=1)]

    assert list(hidden(gangs, seen)) == ["cheap"]


def test_where_no_room_is_kept_the_older_gang_goes_first_whatever_it_declares():
    gangs = [gang("older", 4, age=9, limit=40, on="y"), gang("cheap", 4, limit=1, on="y")]

    found = places(
        [gang("large", 7, age=100, overdue=True, on="x"), *gangs],
        cluster([running("x", 4)], {"x": 8, "y": 4}),
    )
    assert [name for name, place in found.items() if place.fits_since] == ["older"]


def test_a_job_that_has_passed_makes_no_room_for_the_next():
    holders = [running("x", 3), running("x", 4, age=1)]

    assert "small" in hidden(
        [gang("large", 4, age=100, overdue=True), gang("small", 1)], cluster(holders)
    )


def test_gangs_for_other_nodes_are_not_held():
    seen = cluster([running("x", 4), running("y", 4)], {"x": 8, "y": 8})
    large = gang("large", 7, age=100, overdue=True, on="x")
    gangs = [large, gang("fits", 4, on="y"), gang("waits", 8, on="y"), gang("new", 1, on="")]

    assert hidden(gangs, seen) == {}


def test_a_gang_that_waits_for_its_queues_capability_holds_back_only_that_queue():
    seen = cluster([running("x", 4)], {"x": 32}, capability={"a": 8})

    assert list(hidden([LARGE, gang("own", 2), gang("other", 9, queue="b")], seen)) == ["own"]
    assert hidden([LARGE, gang("other", 30, queue="b")], seen).keys() <= {"large"}


@pytest.mark.parametrize(
    "seen",
    [
        pytest.param(cluster([], {"x": 6}), id="the nodes are too small"),
        pytest.param(cluster([], capability={"a": 6}), id="its queue is too small"),
        pytest.param(cluster([running("x", 4, age=math.inf)]), id="a service is in the way"),
        pytest.param(cluster([running("x", 4, age=2 * HORIZON)]), id="so is an old job"),
        pytest.param(
            cluster([running("x", 4, age=2 * HORIZON, left=2 * HORIZON)]), id="even with a limit"
        ),
    ],
)
def test_a_gang_that_no_end_would_help_protects_nothing(seen):
    found = places([LARGE, gang("small", 2)], seen)

    assert (found["large"].protects, found["small"].hidden) == (False, None)


def test_the_longer_it_is_overdue_the_longer_the_jobs_that_it_waits_for():
    large = gang("large", 7, age=100, overdue_at=NOW - 7 * HORIZON)

    assert "small" in hidden([large, gang("small", 2)], cluster([running("x", 4, age=2 * HORIZON)]))


def test_a_generous_limit_does_not_keep_a_young_job_from_being_waited_for():
    assert "small" in hidden([LARGE, gang("small", 2)], cluster([running("x", 4, left=86400)]))


@pytest.mark.parametrize(
    ("horizons", "is_kept"), [(1.9, True), (2.1, False), (3.1, True), (65, False), (97, True)]
)
def test_room_that_others_keep_taking_is_not_kept_without_a_break(horizons, is_kept):
    large = gang("large", 7, age=100, overdue_at=NOW - horizons * HORIZON)

    assert (
        "small" in hidden([large, gang("small", 2)], cluster([running("x", 4, age=1)]))
    ) is is_kept


def test_a_gang_that_seems_to_fit_and_does_not_start_blocks_only_for_a_while():
    gangs, last, blocked = [LARGE, gang("small", 2)], {}, []
    for seconds in range(0, 20_000, 10):
        last = order(Snapshot(NOW + seconds, gangs, cluster=cluster(), last=last))
        blocked += [seconds] if last["ns", "small"].hidden else []

    assert blocked[:7] == [*range(0, int(DOUBT), 10), blocked[6]]
    assert blocked[6] > 600
    assert len(blocked) < 50


def test_a_queue_above_its_share_holds_back_no_queue_below_its_own():
    gangs = [gang("large", 4, age=100, overdue=True), gang("other", 2, queue="b")]

    assert "other" not in hidden(gangs, cluster([running("x", 3), running("x", 3)]))
    heavy = cluster([running("x", 3), running("x", 2)], queues={"a": Queue(weight=3)})
    assert "other" in hidden(
        [gang("large", 6, age=100, overdue=True), gang("other", 3, queue="b")], heavy
    )


def test_a_jobs_priority_does_not_lift_its_queue_above_its_share():
    gangs = [gang("high", 4, overdue=True, priority=9), gang("other", 2, age=100, queue="b")]

    assert "other" not in hidden(gangs, cluster([running("x", 6)]))


def test_no_job_passes_the_overdue_gang_of_a_queue_of_a_higher_priority():
    seen = cluster([running("x", 2)], queues={"a": Queue(priority=1)})

    assert "high" in hidden([LARGE, gang("high", 2, queue="b", priority=9)], seen)


def test_a_queue_of_a_higher_priority_is_not_held():
    seen = cluster([running("x", 2)], queues={"b": Queue(priority=1)})

    assert "other" not in hidden([LARGE, gang("other", 2, queue="b")], seen)


def test_a_gang_without_room_keeps_others_to_their_share_only_within_its_own():
    seen, other = cluster([running("x", 5, queue="b")]), gang("other", 2, queue="b")

    assert hidden([gang("modest", 4, age=9), other], seen) == {}
    assert hidden([gang("large", 7, age=9), other], seen) == {"large": Reason.ASIDE}
    assert hidden([gang("large", 7, age=9)], seen) == {}


def test_a_held_back_gang_gets_a_turn_if_it_may_fit_or_insists():
    def turn(seen, **more):
        claim = HeldBack(("ns", "own"), "a", NOW, False, NOW + 10, **more)
        return hidden([gang("own", 4), gang("other", 4, queue="b")], seen, held_back=[claim])

    full = cluster([running("x", 8, queue="c")])
    assert turn(cluster()) == turn(full, insists=True) == {"other": Reason.TURN}
    assert turn(full) == {}


def test_starts_follow_from_declared_limits_alone():
    gangs = [gang("first", 8, age=3, limit=100), gang("second", 8, age=2), gang("third", 8)]

    found = places(gangs, cluster([running("x", 4, left=50), running("x", 4, left=20)]))
    assert [found[each].start for each in ("first", "second", "third")] == [
        NOW + 50,
        NOW + 150,
        None,
    ]
    assert (
        places(gangs, cluster([running("x", 4, left=50), running("x", 4)]))["first"].start is None
    )


@pytest.mark.parametrize(("overdue", "start"), [(False, NOW + 60), (True, None)])
def test_no_start_is_given_in_room_that_is_kept_for_nobody_knows_how_long(overdue, start):
    gangs = [gang("large", 8, age=100, overdue=overdue), gang("small", 4)]

    found = places(gangs, cluster([running("x", 4), running("x", 4, left=60)]))
    assert found["small"].start == start


def test_nor_if_the_overdue_gang_is_far_back_in_its_queue():
    gangs = [gang(str(n), 8, age=200 - n, on="y") for n in range(3)]
    gangs += [gang("large", 8, age=100, overdue=True, on="x"), gang("small", 4, queue="b", on="x")]
    held = [running("x", 4, queue="c", left=left) for left in (60, math.inf)]

    found = places(gangs, cluster([*held, running("y", 8, queue="c")], {"x": 8, "y": 8}))
    assert found["small"].start is None


@pytest.mark.parametrize(
    ("small", "start"),
    [({}, NOW + 60), ({"grows_to": 2}, None), ({"grows_to": 2, "limit": 540}, NOW + 60)],
)
def test_no_start_is_given_in_spare_room_that_a_job_could_outgrow(small, start):
    gangs = [gang("large", 1, cpu=8, age=100, overdue=True), gang("small", 1, **small)]
    seen = cluster([running("x", 8, left=600), running("y", 2, left=60)], {"x": 8, "y": 2})

    assert places(gangs, seen)["small"].start == start


def deep(count=1000):
    return [gang(f"{n:04}", 21, queue="abc"[n % 3], age=-n) for n in range(count)]


def test_of_a_deep_line_only_the_fronts_have_placeholders():
    found = places(deep(), cluster([running("x", 64)], {"x": 64}))

    whole = sorted(name for name, place in found.items() if not place.is_bare)
    assert whole[:9] == [f"{n:04}" for n in range(9)]
    assert len(whole) == 3 * (FRONT_PODS // 21 + 1)
    assert all(place.hidden for place in found.values() if place.is_bare)


@pytest.mark.parametrize(
    "last",
    [
        gang("last", 2, age=-2000),
        gang("last", 21, age=-2000, priority=1),
        gang("last", 21, age=-2000, is_pinned=True),
    ],
    ids=["it fits", "it has a higher priority", "it is the first release's"],
)
def test_a_gang_at_the_end_of_a_deep_line_is_shown(last):
    assert "last" not in hidden([*deep(), last], cluster([running("x", 60)], {"x": 64}))


def test_under_a_quota_a_hidden_gang_keeps_its_placeholders():
    gangs = [gang(f"{n:02}", 21, keeps_placeholders=True) for n in range(20)]

    found = places(gangs, cluster()).values()
    assert (sum(bool(each.hidden) for each in found), any(each.is_bare for each in found)) == (
        16,
        False,
    )


def test_every_gang_is_shown_some_time_whatever_the_estimate():
    never = {each.key[1] for each in deep(30)}
    for turn in range(100):
        never &= hidden(deep(30), cluster(), now=NOW + turn * ROTATION).keys()

    assert never == set()
