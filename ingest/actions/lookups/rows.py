"""Stores those of an API's rows that say something new."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from itertools import count

from ingest.actions import evidence, inbox, projection
from ingest.models.events import Event
from ingest.models.lookups import Absence
from ingest.models.payments import Identity, Payment
from ingest.models.sources import Source
from ingest.rules import content
from ingest.rules.facts import Entry
from ingest.rules.looked_up import ORPHAN, PROBLEM, RESOURCE, News, OpenRow, news, open_row
from ingest.rules.origins import Origin
from ingest.rules.providers.api import Resource, Row
from ingest.rules.providers.isolation import guarded
from ingest.rules.troubles import Failure, Trouble

UNSTORED = 2**62  # Ids from here on are of events that are only being tried, and sort after every stored one.


@dataclass
class Taken:
    stored: list[OpenRow] = field(default_factory=list)
    missed: list[OpenRow] = field(default_factory=list)  # Those of them with a payment, state or return that was new.
    unclear: list[OpenRow] = field(default_factory=list)  # New or not.


def open_rows(source: Source, resource: Resource, rows: Iterable[Row]) -> list[OpenRow]:
    dialect, opened = source.dialect, []
    for row in rows:
        body = content.encode(row)
        messages = guarded(open_row, source.rules, source.name, dialect, {RESOURCE: resource.name}, body)
        opened.append(OpenRow.of(resource, row, body, messages, dialect.zone))
    return opened


def take(source: Source, rows: Sequence[OpenRow], now: datetime, with_orphans: bool = True) -> Taken:
    """An orphan is a return of an unknown payment. It makes no payment: it is stored with a problem, or left out."""
    taken = Taken(unclear=[row for row in rows if row.is_unclear])
    if not rows:
        return taken
    with projection.writing(source):
        inbox.read_waiting(source, now)  # A webhook that is only unread was not missed.
        _store(source, [row for row in rows if not row.is_bare_return], taken, now)
        if returns := [row for row in rows if row.is_bare_return]:
            owners = _owners(source, returns)
            _store(source, [row for row in returns if row.keys & owners.keys()], taken, now)
            if orphans := [row for row in returns if with_orphans and not row.keys & owners.keys()]:
                taken.unclear += orphans
                _take_in(source, orphans, now, {PROBLEM: ORPHAN})
    return taken


def payments_of(source: Source, rows: Sequence[OpenRow]) -> set[int]:
    return set(_owners(source, rows).values())


def vouch(source: Source, rows: Sequence[OpenRow]) -> set[int]:
    """The payments that these rows bear out. They are no longer absent."""
    ids = payments_of(source, [row for row in rows if row.vouches])
    Absence.objects.filter(payment_id__any=ids).delete()
    return ids


def _owners(source: Source, rows: Sequence[OpenRow]) -> dict[str, int]:
    """The payment of each key that has one."""
    wanted = {content.digest(source.name, key): key for row in rows for key in row.keys}
    owners = {wanted[str(key)]: owner for key, owner in Identity.objects.filter(key__any=wanted).values_list()}
    current = set(Payment.objects.filter(id__any=set(owners.values())).values_list("pk", flat=True))
    return {key: owner for key, owner in owners.items() if owner in current}


def _store(source: Source, rows: Sequence[OpenRow], taken: Taken, now: datetime) -> None:
    owners, known, ids = _owners(source, rows), defaultdict[int | None, list[Entry]](list), count(UNSTORED)
    for event in Event.objects.filter(payment_id__any=set(owners.values()), request=None).defer("part"):
        known[event.payment_id].append(event.entry)
    wanted = []
    for row in rows:
        theirs = [entry for pk in {owners[key] for key in row.keys & owners.keys()} for entry in known[pk]]
        told = [Entry(next(ids), facts, now) for facts in row.said if facts.effect]
        if (found := news(theirs, told, source.rules.reverses)) or row.is_unclear:
            wanted.append((row, found))
    for place in _take_in(source, [row for row, _found in wanted], now, {}):
        row, found = wanted[place]
        taken.stored.append(row)
        taken.missed += [row] if found == News.MONEY else []


def _take_in(source: Source, rows: Sequence[OpenRow], now: datetime, headers: dict[str, str]) -> list[int]:
    """Returns the places of those that were not stored before."""
    pieces = [evidence.Evidence(row.body, now, {RESOURCE: row.resource.name, **headers}) for row in rows]
    intake = evidence.take_in(source, Origin.LOOKUP, pieces, now) if pieces else evidence.Intake()
    if intake.unopened:
        raise Failure(Trouble.FAULT)
    return intake.new
