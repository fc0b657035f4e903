"""The line on a cluster that can grow."""

from dataclasses import replace

from spark_volcano._protocol.order import BUYING, DOUBT, GROWING_PODS, order
from spark_volcano._protocol.snapshot import Reason, Snapshot
from tests.protocol.lines import NOW, cluster, gang, running

FULL = [running("x", 8)]


def hidden(gangs, setting, **growth):
    places = order(Snapshot(NOW, gangs, cluster=replace(setting, **growth)))
    return [places[each.key].hidden for each in gangs]


def test_only_as_many_gangs_are_shown_as_their_queue_could_take():
    gangs = [gang(f"g{n}", 4, age=-n, on="x") for n in range(3)] + [gang("b", 4, queue="b", on="x")]
    setting = cluster(FULL, capability={"a": 17})

    assert hidden(gangs, setting, may_grow=True) == [None, None, Reason.CAPABILITY, None]
    assert hidden(gangs, setting) == [None] * 4


def test_gangs_that_may_evict_in_their_full_queue_are_shown_as_far_as_that_would_do():
    gangs = [gang("never", 4, priority=2, on="x", may_evict=False)]
    gangs += [gang(f"urgent-{n}", 4, priority=1, age=-n, on="x") for n in range(3)]

    shown = hidden(gangs, cluster(FULL, capability={"a": 8}), may_grow=True)

    assert shown == [Reason.CAPABILITY, None, None, Reason.CAPABILITY]


def test_a_gang_that_gets_no_nodes_does_not_keep_its_queues_capability_for_good():
    gangs = [gang("no such node", 33, age=1, on=""), gang("next", 29, on="x")]
    setting = replace(cluster(capability={"a": 40}), may_grow=True)

    places, seen = {}, []
    for later in (0, BUYING - 1, BUYING):
        places = order(Snapshot(NOW + later, gangs, cluster=setting, last=places))
        seen.append([places[each.key].hidden for each in gangs])

    assert seen == [[None, Reason.CAPABILITY]] * 2 + [[None, None]]


def test_nor_does_one_that_seems_to_fit_and_does_not_start():
    gangs = [gang("no such volume", 6, age=1, on="x"), gang("next", 10, on="x")]
    setting = replace(cluster(capability={"a": 12}), may_grow=True)

    first = order(Snapshot(NOW, gangs, cluster=setting))
    later = order(Snapshot(NOW + DOUBT, gangs, cluster=setting, last=first))

    assert [each["ns", "next"].hidden for each in (first, later)] == [Reason.CAPABILITY, None]


def test_a_cluster_that_grows_is_shown_more_gangs_but_not_all():
    gangs = [gang(f"g{n}", 50, age=-n, on="x") for n in range(100)]

    usual, wide = (hidden(gangs, cluster(FULL), is_growing=each) for each in (False, True))

    assert wide.count(None) - usual.count(None) == GROWING_PODS // 50


def test_they_do_not_pass_an_overdue_gang():
    gangs = [gang("overdue", 8, age=99, overdue=True, on="x")]
    gangs += [gang(f"g{n}", 40, age=-n, on="x") for n in range(5)]

    assert hidden(gangs, cluster(FULL), is_growing=True) == [None, *[Reason.OVERDUE] * 5]
