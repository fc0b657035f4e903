"""One holder at a time."""

import pytest

from spark_volcano._kube.lease import DURATION, Lease, is_held

WHERE = "spark-volcano", "spark-volcano-controller"


@pytest.fixture
def leases(cluster):
    return [Lease(cluster.as_controller().client, *WHERE, name) for name in ("first", "second")]


def test_a_lease_passes_on_only_once_its_holder_stops_renewing(cluster, leases):
    first, second = leases
    for _ in range(10):
        assert (first.try_to_hold(), second.try_to_hold()) == (True, False)
        cluster.run(DURATION - 1)
    assert (is_held(cluster.user().client, *WHERE), second.try_to_hold()) == (True, False)

    cluster.run(2)

    assert is_held(cluster.user().client, *WHERE) is False
    assert (second.try_to_hold(), first.try_to_hold()) == (True, False)


def test_a_release_hands_it_over_at_once_and_only_its_holder_can(cluster, leases):
    first, second = leases
    assert (first.try_to_hold(), second.try_to_hold()) == (True, False)
    second.release()
    assert is_held(cluster.user().client, *WHERE) is True

    first.release()

    assert is_held(cluster.user().client, *WHERE) is False
    assert second.try_to_hold()


@pytest.mark.parametrize("exists", [False, True])
def test_of_two_that_write_at_once_one_wins(cluster, leases, exists):
    first, second = leases
    if exists:
        first.try_to_hold()
        first.release()
    won = []

    def overtake(request):
        if request.is_write:
            cluster.api.before.clear()
            won.append(second.try_to_hold())

    cluster.api.before.append(overtake)

    assert (first.try_to_hold(), won) == (False, [True])


def test_without_the_right_to_read_it_nothing_is_known(cluster):
    assert is_held(cluster.user(without=["leases"]).client, *WHERE) is None
