"""Corrects how a source's bodies are read: where its fields are, and the unit of its amounts."""

from collections import Counter
from collections.abc import Iterator
from copy import copy
from dataclasses import dataclass, field, replace
from typing import Any

from django.db.models import Q

from ingest.actions import audit, projection, rebuilding
from ingest.actions.audit import Actor
from ingest.actions.opening import reopen
from ingest.models.events import Event, Rebuild
from ingest.models.sources import Source, newest_first
from ingest.rules import content, identity
from ingest.rules.facts import Entry, Facts
from ingest.rules.origins import Origin
from ingest.rules.providers.fields import Fields, Paths

LATEST = 1000
LATEST_ODD = 200  # Events with a problem or an unknown type, however old.


@dataclass(frozen=True)
class Rereading:
    event_id: int
    before: Facts
    after: Facts

    @property
    def breaks(self) -> bool:
        before, after = self.before, self.after
        loses_amount = before.amount is not None and after.amount is None
        return bool((after.problem and not before.problem) or (before.effect and not after.effect) or loses_amount)

    @property
    def mends(self) -> bool:
        return not self.after.problem and bool(self.before.problem or (self.after.effect and not self.before.effect))


@dataclass
class Preview:
    events: int = 0
    problems: int = 0  # Events that would have one afterwards.
    changes: list[Rereading] = field(default_factory=list)  # Newest first.
    found: Counter[str] = field(default_factory=Counter)  # For each overridden field, the events that have it.
    payments_before: int = 0
    payments_after: int = 0
    joined: int = 0  # Payments that would become part of another.


def preview(source: Source, paths: Paths, scale: int | None) -> Preview:
    """Read a sample of the stored events in the new way. Nothing is written."""
    proposed = _with(source, paths, scale)
    dialect, messages = proposed.dialect, reopen(proposed, list(_sampled(source, LATEST, LATEST_ODD)))
    result, before, after = Preview(), list[Entry](), list[Entry]()
    for event, payload in sample(source, LATEST, LATEST_ODD):
        message = None if event.origin == Origin.HAND else messages.get(event.pk)  # No override applies to it.
        facts = message.facts if message and not message.error else event.facts  # As a rebuild would leave it.
        before.append(event.entry)
        after.append(replace(event.entry, facts=facts))
        if facts != event.facts:
            result.changes.append(Rereading(event.pk, event.facts, facts))
        result.found.update(name for name in paths if Fields(payload or {}, dialect).texts(name))
    old, new = identity.group(before), identity.group(after)
    payment_of = {entry.id: number for number, group in enumerate(old) for entry in group}
    return replace(
        result,
        events=len(after),
        problems=sum(bool(entry.facts.problem) for entry in after),
        payments_before=len(old),
        payments_after=len(new),
        joined=sum(
            max(len({payment_of[entry.id] for entry in group if entry.id in payment_of}) - 1, 0) for group in new
        ),
    )


def preview_journal(source: Source, paths: Paths, scale: int | None) -> rebuilding.Preview:
    return rebuilding.preview(_with(source, paths, scale), rebuilding.PREVIEW_BATCH)


def _with(source: Source, paths: Paths, scale: int | None) -> Source:
    proposed = copy(source)
    proposed.field_paths, proposed.scale = paths, scale
    return proposed


def sample(source: Source, latest: int, odd: int) -> Iterator[tuple[Event, dict[str, Any] | None]]:
    """The latest events, and the latest with a problem or an unknown type, each with its payload."""
    chosen = Event.objects.filter(id__any=_sampled(source, latest, odd))
    for event in chosen.select_related("delivery").order_by("-id").iterator(20):
        yield event, content.payload(event.body)


def _sampled(source: Source, latest: int, odd: int) -> set[int]:
    newest = newest_first(Event.objects.all(), source)[:latest]
    newest_odd = source.events.filter(Q(problem__isnull=False) | Q(known=False)).order_by("-received_at", "-id")[:odd]
    return {pk for events in (newest, newest_odd) for pk in events.values_list("id", flat=True)}


def save(actor: Actor, source: Source, paths: Paths, scale: int | None) -> Rebuild:
    """The next delivery is read in the new way, and the worker rebuilds the stored ones."""
    with projection.writing(source):
        wanted = {"field_paths": paths, "scale": scale}
        changes = audit.differences(source, wanted)
        if "scale" in changes or paths.get("amount") != source.field_paths.get("amount"):
            source.unit_confirmed_at = None  # The source's page asks again whether the first amount is right.
        source.field_paths, source.scale = paths, scale
        source.save(update_fields=[*wanted, "unit_confirmed_at"])
        if changes:
            audit.record(actor, "source.configure", source, "", **changes)
        return rebuilding.start(actor, source)
