"""Gives a payment's new events their movement keys, one at a time, so that the size of a batch changes no key.

`keys.movement_key` is the rule. It is shown only the earlier events that can bear on its answer, so a payment with
thousands of returns is not read through for each of them.
"""

from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable, Iterator, Sequence
from decimal import Decimal
from itertools import chain, islice

from ingest.rules.batch import PlacedEvent
from ingest.rules.changes import best_id, end_to_end_key, movement_keys
from ingest.rules.disputes import agrees
from ingest.rules.facts import RETURNS, Effect, Entry
from ingest.rules.identity import Links
from ingest.rules.keys import movement_key
from ingest.rules.money import ZERO
from ingest.rules.movements import Movement
from ingest.rules.posted import Posted, likeness


def give_movement_keys(source: str, reverses: bool, events: Sequence[PlacedEvent], said: Iterable[Posted]) -> None:
    """`events` are one payment's, in order of arrival."""
    if not (new := [event for event in events if event.needs_key]):
        return
    ordered = [*(event for event in events if not event.needs_key), *new]
    circles = _circles(ordered) if any(not event.facts.state for event in new) else Links()
    keys = _NewKeys(source, said)
    earlier: list[Entry] = []
    by_circle: dict[Hashable, list[Entry]] = defaultdict(list)
    for event in ordered:
        keys.reach(event)
        related = by_circle[circles.root(event.id)]
        if event.needs_key:
            event.movement_key = movement_key(event, earlier if event.facts.state else related, reverses, keys.new)
            event.needs_key = False
        keys.held.add(event.movement_key)
        earlier.append(event)
        related.append(event)


class _NewKeys:
    """Keys for movements that no earlier event has announced."""

    def __init__(self, source: str, said: Iterable[Posted]) -> None:
        self.source, self.direction, self.payment_id, self.has_end_to_end_id = source, "", "", False
        self.held: set[str | None] = set()
        self.posted: dict[Hashable, list[str]] = {}
        for one in said:
            self.posted.setdefault(one.likeness, []).append(one.key)
        self.searches: dict[Hashable, Iterator[str]] = {}  # A key stays held, so each resumes where it stopped.

    def reach(self, event: Entry) -> None:
        self.direction = event.facts.direction or ""
        if not self.has_end_to_end_id:
            key = end_to_end_key(event)
            self.payment_id, self.has_end_to_end_id = key or self.payment_id or best_id([event]), bool(key)

    def new(self, movement: Movement, before_it: int) -> str:
        """If the movement was posted before an event announced it, by hand or as implied, it keeps that key."""
        like = likeness(movement.kind, movement.amount)
        posted, derived = (
            self.posted.get(like, []),
            movement_keys(self.source, self.direction, self.payment_id, movement),
        )
        candidates: Iterator[str]
        if before_it:
            known = set(posted)
            candidates = islice(chain(posted, (key for key in derived if key not in known)), before_it, None)
        else:
            naming = movement.kind, self.direction, self.payment_id, movement.id, movement.name
            candidates = chain(self.searches.setdefault(like, iter(posted)), self.searches.setdefault(naming, derived))
        return next(key for key in candidates if key not in self.held)


def _circles(events: Sequence[PlacedEvent]) -> Links:
    """By their ids: the events of returns and disputes that can affect each other's keys."""
    later = [event for event in events if event.facts.dispute or not event.facts.state]
    links = Links()
    for event in later:
        links.join(event.id, *filter(None, [event.movement_key, event.facts.ids.get("return_id")]))
    if any(map(agrees, later)):  # A result announces its dispute's refund.
        disputed = [event for event in later if event.facts.dispute]
        are_identified = all(event.facts.ids.get("dispute_id") for event in disputed)
        for event in disputed:
            links.join(event.id, ("dispute", are_identified and event.facts.ids["dispute_id"]))
    for event, pairing in _pairings([event for event in later if event.facts.effect in RETURNS]):
        links.join(event.id, pairing)
    return links


def _pairings(returning: Sequence[PlacedEvent]) -> Iterator[tuple[PlacedEvent, Hashable]]:
    """Links the events that `returns` could pair by their amount, for want of a return id."""
    by_amount = defaultdict[Decimal, list[PlacedEvent]](list)
    for event in returning:
        by_amount[event.facts.amount or ZERO].append(event)
    uses = Counter(event.facts.ids.get("return_id") for event in returning)
    for amount, equal in by_amount.items():
        named = [event for event in equal if event.facts.ids.get("return_id")]
        named_types = {event.facts.type for event in named}
        nameless_types = {event.facts.type for event in equal if not event.facts.ids.get("return_id")}
        if not nameless_types or len(named_types | nameless_types) == 1:
            continue
        # As a rule the nth event of one type pairs with the nth of each other type.
        is_regular = (
            len(named_types) <= 1
            and named_types.isdisjoint(nameless_types)
            and all(uses[event.facts.ids["return_id"]] == 1 for event in named)
            and all(event.facts.effect != Effect.REFUND_OR_RELEASE for event in equal)
            and equal == sorted(equal, key=lambda event: event.id)
        )
        seen = Counter[str]()
        for event in equal:
            seen[event.facts.type] += 1
            yield event, (amount, is_regular and seen[event.facts.type])
