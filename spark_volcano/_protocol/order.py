"""Which waiting gangs Volcano is shown. docs/line.md has the rules."""

import dataclasses
import hashlib
import math
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence

from spark_volcano._core.views import Key
from spark_volcano._protocol.backfill import Backfill
from spark_volcano._protocol.capability import Capability
from spark_volcano._protocol.precedence import in_turn
from spark_volcano._protocol.room import Shape
from spark_volcano._protocol.shares import Shares
from spark_volcano._protocol.short_first import ShortFirst
from spark_volcano._protocol.snapshot import Cluster, Gang, Place, Reason, Snapshot

FRONT_GANGS, FRONT_PODS = 2, 64
"""The front of a queue is that many gangs, or more as long as they have no more pods than this."""
GROWING_PODS = 1000
"""While the cluster grows, gangs of that many more pods are shown, so that one scale-up will do."""
BUYING = 600.0
"""Seconds in which an autoscaler brings a gang's nodes, if it ever does."""
ROTATION = 300.0
"""Seconds for which one gang behind the front is shown, in case the estimate wrongs it."""
DOUBT = 60.0
"""Seconds after which a gang that seems to fit, and has not started, is taken not to."""
REST = 600.0
"""Seconds until it is believed again, or as long as it has waited if that is more."""
_ESTIMATED = 3
"""Gangs of each queue that are told when they will start, besides the overdue ones."""
_BEHIND = Place(Reason.DEPTH, is_bare=True)


def order(snapshot: Snapshot) -> dict[Key, Place]:
    """A place for each waiting gang.

    1. A job that has started gets back to its floor. All that wait are hidden, those of its own
       queue too, which would else take the share that the others give up.
    2. Else the oldest gang that is held back goes first, and the other queues are hidden.
    3. No gang delays an overdue one that is ahead of it.
    4. Of the rest, the front of each queue is shown, and any gang that may fit now. Where an
       autoscaler may act on them, none is shown that its queue could not take.
    """
    cluster = snapshot.cluster
    places = _by_room(snapshot, cluster) if cluster else {g.key: Place() for g in snapshot.waiting}
    until, queue = _turn(snapshot, places)
    for gang in snapshot.waiting if until else ():
        place = places[gang.key]
        if gang.shape.queue != queue and not place.hidden:
            places[gang.key] = dataclasses.replace(place, hidden=Reason.TURN, until=until)
    return places


def _turn(snapshot: Snapshot, places: dict[Key, Place]) -> tuple[float | None, str | None]:
    """Until when a held-back job has the scheduler to itself, and the queue that stays shown."""
    if ends := [each.until for each in snapshot.held_back if each.has_started]:
        return max(ends), None
    claims = snapshot.held_back
    if snapshot.cluster:  # Volcano tests the share first, so a gang may lack nodes too.
        claims = [
            each
            for each in claims
            if not (place := places.get(each.key))
            or (not place.hidden and (place.fits_since or each.insists))
        ]
    first = min(claims, key=lambda each: (each.created, each.key), default=None)
    return (first.until, first.queue) if first else (None, None)


def _by_room(snapshot: Snapshot, cluster: Cluster) -> dict[Key, Place]:
    now, shares = snapshot.now, Shares(cluster, snapshot.waiting)
    gangs = sorted(snapshot.waiting, key=shares.rank)
    front, backfill = _front(gangs, now), Backfill(now, cluster)
    places: dict[Key, Place] = {}
    starting: set[str] = set()
    """Queues with a gang that has room, and that other queues' demand would keep from it."""
    roomless: list[Gang] = []
    capability, more_pods = Capability(cluster), GROWING_PODS * cluster.is_growing
    stuck = (gang for gang in gangs if _is_doubted(_fits_since(snapshot, gang), now))
    short = ShortFirst(cluster, shares, gangs, stuck)
    for gang, has_room in _admissions(snapshot, gangs, front, shares, backfill, short):
        is_front = gang.key in front or gang.is_pinned
        since = _fits_since(snapshot, gang)
        doubted = _is_doubted(since, now)
        if has_room:
            protects = snapshot.last.get(gang.key, _BEHIND).protects and not doubted
            since = since or (now if gang.is_complete else None)
            places[gang.key] = Place(protects=protects, fits_since=since)
            if not doubted:
                capability.take(gang)
            if gang.is_complete and not doubted and shares.is_exceeded_by(gang):
                starting.add(gang.shape.queue)
            continue
        is_overdue = now >= gang.overdue_at and not doubted and backfill.may_protect(gang)
        passes = (is_front or is_overdue) and not gang.is_pinned and backfill.would_pass(gang)
        last = snapshot.last.get(gang.key, _BEHIND)
        promised = backfill.protect(gang, last.promised) if is_overdue else None
        protects = promised is not None
        is_front = is_front or protects
        is_extra = not is_front and gang.shape.pods <= more_pods
        hidden = Reason.OVERDUE if passes or (is_extra and backfill.would_pass(gang)) else None
        place = Place(hidden, protects=protects, promised=promised)
        if not (is_front or is_extra):
            place = Place(Reason.DEPTH) if gang.keeps_placeholders else _BEHIND
        elif capability.has_room_for(gang):
            buying_since = last.buying_since or now
            place = dataclasses.replace(place, buying_since=buying_since)
            if now < buying_since + BUYING:  # Else it would block its queue for good.
                capability.take(gang)
            more_pods -= gang.shape.pods * is_extra
        else:
            place = _capped(place, gang, cluster)
        places[gang.key] = dataclasses.replace(place, fits_since=since) if doubted else place
        roomless += [gang] if is_front or is_extra else []

    # A gang that has no room anyway is no reason to keep others to their share, unless that share
    # is its own queue's due.
    for gang in roomless:
        place = places[gang.key]
        if place.hidden or gang.is_pinned:
            continue
        holds_back = starting - {gang.shape.queue} and (
            place.protects or shares.is_exceeded_by(gang)
        )
        if holds_back or (not place.protects and short.must_hide(gang)):
            places[gang.key] = dataclasses.replace(place, hidden=Reason.ASIDE)
    for key, nodes in backfill.nominations.items() if roomless else ():
        places[key] = dataclasses.replace(places[key], nodes=nodes)
    first = _first_of_each_queue(roomless, _ESTIMATED)
    told = [gang for gang in roomless if gang.key in first or places[gang.key].protects]
    for gang, start in zip(told, backfill.starts(told), strict=True):
        places[gang.key] = dataclasses.replace(places[gang.key], start=start)
    return places


def _admissions(
    snapshot: Snapshot,
    ranked: Sequence[Gang],
    front: set[Key],
    shares: Shares,
    backfill: Backfill,
    short: ShortFirst,
) -> Iterator[tuple[Gang, bool]]:
    """Each gang in its turn, and whether it has room now, given the plans that are made by then."""

    def admit(gang: Gang) -> bool:
        doubted = _is_doubted(_fits_since(snapshot, gang), snapshot.now)
        is_tried = gang.key in front or gang.is_pinned or not doubted
        return is_tried and backfill.admit(gang, counts=not doubted)

    for peers in in_turn(ranked, shares, snapshot.now):
        # Scarce room serves most jobs if the cheapest choose first.
        backfilled = {g.key for g in peers if g.max_runtime < math.inf and backfill.is_kept_from(g)}
        rivals = [gang for gang in peers if gang.key in backfilled or gang.key in short.keys]
        rivals.sort(key=lambda gang: gang.max_runtime * shares.size(gang))
        queues, early = {gang.shape.queue for gang in peers}, {}
        for gang in rivals:
            if gang.key in backfilled or short.may_pass(gang, queues):
                early[gang.key] = admit(gang)
                if early[gang.key] and gang.key in short.keys:
                    short.passes(gang)
        for gang in peers:
            yield gang, early[gang.key] if gang.key in early else admit(gang)


def _is_doubted(fits_since: float | None, now: float) -> bool:
    return fits_since is not None and now >= fits_since + DOUBT


def _capped(place: Place, gang: Gang, cluster: Cluster) -> Place:
    if not cluster.may_grow or gang.is_pinned:
        return dataclasses.replace(place, is_capped=True)
    is_bare = not gang.keeps_placeholders
    return dataclasses.replace(place, hidden=Reason.CAPABILITY, is_bare=is_bare, is_capped=True)


def _fits_since(snapshot: Snapshot, gang: Gang) -> float | None:
    since = last.fits_since if (last := snapshot.last.get(gang.key)) else None
    if since is None or snapshot.now >= since + DOUBT + max(REST, since - gang.rank[1]):
        return None
    return since


def _front(gangs: Sequence[Gang], now: float) -> set[Key]:
    """The first of each queue, and one of the others."""
    front: set[Key] = set()
    counts: Counter[str] = Counter()
    pods: Counter[str] = Counter()
    behind: dict[str, dict[Shape, list[Key]]] = defaultdict(lambda: defaultdict(list))
    for gang in gangs:
        queue = gang.shape.queue
        counts[queue] += 1
        pods[queue] += gang.shape.pods
        if counts[queue] <= FRONT_GANGS or pods[queue] <= FRONT_PODS:
            front.add(gang.key)
        else:
            behind[queue][gang.shape].append(gang.key)
    for shapes in behind.values():
        # First a shape, so that a rare one need not wait for a thousand that are alike.
        turn = int(now / ROTATION)
        front.add(_drawn(list(shapes.values())[turn % len(shapes)], turn))
    return front


def _drawn(keys: Iterable[Key], turn: int) -> Key:
    """By lot: an index would change whenever a gang comes or goes."""
    return min(keys, key=lambda key: hashlib.sha256(f"{turn}{key}".encode()).digest())


def _first_of_each_queue(gangs: Sequence[Gang], count: int) -> set[Key]:
    seen: Counter[str] = Counter()
    first = set()
    for gang in gangs:
        seen[gang.shape.queue] += 1
        if seen[gang.shape.queue] <= count:
            first.add(gang.key)
    return first
