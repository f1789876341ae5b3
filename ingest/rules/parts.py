"""The parts of a long payment: each return, each dispute, each step. Says which are alike, and which can be spared."""

from collections import defaultdict
from collections.abc import Hashable, Iterator, Sequence
from decimal import Decimal

from ingest.rules.batch import PlacedEvent
from ingest.rules.changes import end_to_end_key
from ingest.rules.content import digest
from ingest.rules.disputes import disputes_of, shown
from ingest.rules.endings import ENDINGS, furthest_first, steps_of
from ingest.rules.facts import RETURNS, Effect, Entry, Facts
from ingest.rules.identity import Links
from ingest.rules.money import plain

LATEST = 16  # So many of each likeness are kept, since a return's or a dispute's further events tend to follow soon.

_OWN_IDS = ("return_id", "dispute_id")
# Of these, events that are alike have only the presence in common. A payment takes them from its furthest event.
_DESCRIBING = ("at", "provider_status", "external_id", "account", "reason", "names", "documents")

Part = list[PlacedEvent]


def own_ids(entry: Entry) -> list[str]:
    """The ids of the event's return and dispute."""
    return [one for name in _OWN_IDS if (one := entry.facts.ids.get(name))]


def is_regular(events: Sequence[Entry]) -> bool:
    """Whether its parts are independent: none is paired by its amount, dealt to a dispute, or overruled."""
    said = [event.facts for event in events]
    if any(one.concedes or one.clearing or one.reopens or one.effect == Effect.REFUND_OR_RELEASE for one in said):
        return False
    if not all(one.ids.get("return_id") for one in said if one.effect in RETURNS):
        return False
    disputing = [one for one in said if one.dispute]
    if all(one.effect == Effect.REFUND and not one.ids.get("dispute_id") for one in disputing):
        return True
    return all(one.ids.get("dispute_id") for one in disputing) and all(one.effect != Effect.RETURN for one in said)


def parts_of(events: Sequence[PlacedEvent]) -> list[Part]:
    links, parts = Links(), defaultdict[Hashable, Part](list)
    for event in events:
        links.join(event.id, *own_ids(event))
    for event in events:
        parts[links.root(event.id)].append(event)
    return list(parts.values())


def dispensable(events: Sequence[PlacedEvent]) -> Iterator[Part]:
    """The parts that are not extreme, by any order that the rules use, among those like them."""
    steps = {step.id: step.facts.state for step in steps_of(events)}
    has_turns = set(steps.values()).issuperset(ENDINGS)  # Then the time of every ending counts.
    groups = defaultdict[str, list[Part]](list)
    for part in parts_of(events):
        if all(_shared_keys(event) and not (has_turns and steps.get(event.id) in ENDINGS) for event in part):
            groups[part_likeness(part)].append(part)
    for group in groups.values():
        if len(group) > LATEST:
            extreme = {event.id for event in _extremes([event for part in group for event in part])}
            yield from (part for part in group[:-LATEST] if extreme.isdisjoint(event.id for event in part))


def _extremes(events: Part) -> Iterator[Entry]:
    alike = defaultdict[str, Part](list)
    for event in events:
        alike[likeness(event)].append(event)
    for some in alike.values():
        yield furthest_first(some)[0]
        for order in (lambda event: event.id, lambda event: event.at):
            yield from (min(some, key=order), max(some, key=order))
    if (cases := disputes_of(events)) and cases[0].id:
        yield from (case.entries[0] for case in (shown(cases), *cases[-LATEST:]) if case)


def _shared_keys(event: Entry) -> list[str]:
    return [key for key in event.facts.keys if key.partition(":")[2] not in own_ids(event)]


def likeness(event: Entry) -> str:
    """Equal for events that say the same, but for their own ids, their times, their words and a return's amount."""
    facts = event.facts
    said = {name: getattr(facts, name) for name in Facts.__slots__}
    said |= {name: any(value) if isinstance(value := said[name], list) else bool(value) for name in _DESCRIBING}
    said |= {"keys": (_shared_keys(event), end_to_end_key(event)), "ids": sorted(facts.ids)}
    if not facts.state:
        said |= {"amount": facts.amount is None, "fee": None}
    if "dispute_id" in facts.ids:
        said["deadline"] = bool(facts.deadline)
    return digest(*map(as_text, said.values()), str(facts.state and event.movement_key))


def part_likeness(part: Sequence[Entry]) -> str:
    return digest(*sorted(set(map(likeness, part))))


def as_text(value: object) -> str:
    return plain(value) if isinstance(value, Decimal) else str(value)
