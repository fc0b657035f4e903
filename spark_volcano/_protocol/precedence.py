"""Who chooses room first, among gangs that only their age tells apart."""

import itertools
from collections.abc import Iterator, Sequence

from spark_volcano._protocol.shares import Shares
from spark_volcano._protocol.snapshot import Gang

SMALLER = 0.5
"""The part of an overdue gang's size up to which an older gang gives way to it."""


def in_turn(ranked: Sequence[Gang], shares: Shares, now: float) -> Iterator[list[Gang]]:
    """Each overdue gang alone, and the peers between two of them together, oldest first.

    Small gangs pile up while room is kept. If they all went before the next overdue gang, its room
    would have to be gathered anew, so those that are not overdue themselves give way to it.
    """
    for _, peers in itertools.groupby(ranked, shares.level):
        patient: list[Gang] = []
        sizes: list[float] = []
        for gang in peers:
            if now < gang.overdue_at:
                patient.append(gang)
                continue
            sizes += map(shares.size, patient[len(sizes) :])
            ahead, most = len(patient), SMALLER * shares.size(gang)
            while (
                ahead
                and sizes[ahead - 1] <= most
                and shares.is_due_as_much(gang, patient[ahead - 1])
            ):
                ahead -= 1
            yield from (patient[:ahead], [gang])
            del patient[:ahead], sizes[:ahead]
        yield patient
