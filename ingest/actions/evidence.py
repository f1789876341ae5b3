"""Stores and reads the deliveries that are no webhooks: imported lines, an API's answers, and records by hand.

Each batch is read in the transaction that stores it. So none is ever unread, and none queues ahead of a webhook.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from itertools import count
from types import MappingProxyType
from typing import NamedTuple

from django.db import connection
from django.utils.translation import gettext as _

from ingest.actions import inbox, projection
from ingest.actions.errors import ActionError
from ingest.actions.opening import Contents, Sealed, open_bodies, open_deliveries
from ingest.models import bulk
from ingest.models.deliveries import Delivery
from ingest.models.events import DOUBTFUL, AnyReading, Event
from ingest.models.sources import Source
from ingest.rules.duplicates import Duplicate
from ingest.rules.origins import Origin


class Evidence(NamedTuple):
    body: bytes
    received_at: datetime
    headers: Mapping[str, str] = MappingProxyType({})  # By name in lower case, with no credentials.


@dataclass
class Intake:
    """Each list but the last holds places in the evidence that was given."""

    new: list[int] = field(default_factory=list)
    troubled: list[int] = field(default_factory=list)  # New, with an event that has a problem or an unknown type.
    doubtful: list[int] = field(default_factory=list)  # New, with a doubtful duplicate.
    unopened: list[int] = field(default_factory=list)  # The provider's code failed on them, so they are not stored.
    delivery_ids: list[int] = field(default_factory=list)  # Of the new ones.


def take_in(source: Source, origin: Origin, evidence: Sequence[Evidence], now: datetime, quiet: bool = False) -> Intake:
    """Store what is new and post its changes, under the lock of the source. With `quiet` they get no runs."""
    assert origin != Origin.WEBHOOK
    with projection.writing(source):
        contents = _opened(source, origin, evidence, quiet)
        intake = _sorted(source, contents)
        intake.delivery_ids = bulk.next_ids(Delivery, len(intake.new))
        ids = dict(zip(intake.new, intake.delivery_ids, strict=True))
        common = (source.pk, str(origin), quiet or None, now if origin == Origin.IMPORT else None)
        _append([(pk, *evidence[place][:2], dict(evidence[place].headers), *common) for place, pk in ids.items()])
        inbox.store_events(source, [contents[place]._replace(id=pk) for place, pk in ids.items()], now)
    return intake


def preview(source: Source, origin: Origin, evidence: Sequence[Evidence]) -> Intake:
    """What `take_in` would store."""
    return _sorted(source, _opened(source, origin, evidence, False))


def _append(rows: list[tuple[object, ...]]) -> None:
    """By COPY, since `bulk.insert` would send each body as hexadecimal text inside JSON."""
    columns = "id, body, received_at, headers, source_id, origin, quiet, imported_at"
    if rows:
        with (
            connection.cursor() as cursor,
            connection.wrap_database_errors,
            cursor.copy(f"COPY ingest_delivery ({columns}) FROM STDIN (FORMAT binary)") as copy,
        ):
            copy.set_types(["int8", "bytea", "timestamptz", "jsonb", "int8", "text", "bool", "timestamptz"])
            for row in rows:
                copy.write_row(row)


def _opened(source: Source, origin: Origin, evidence: Sequence[Evidence], quiet: bool) -> list[Contents]:
    if not source.rules.installed:
        raise ActionError(_("The provider of this source is not installed."))
    return list(
        open_bodies(source, (Sealed(0, body, at, None, dict(headers), origin, quiet) for body, at, headers in evidence))
    )


def _sorted(source: Source, contents: Sequence[Contents]) -> Intake:
    """A body is new if it has an event that the source lacks, or a doubtful duplicate that is not stored yet."""
    messages = [message for one in contents for message in one.messages]
    seen, intake, unstored = inbox.seen_of(source, messages), Intake(), count(-1, -1)
    doubted = _doubted(
        source, {found[0] for found in map(seen.find, messages) if found and found[1] != Duplicate.PLAIN}
    )
    for place, one in enumerate(contents):
        fresh, is_doubtful = [], False
        for message in one.messages:
            if not (found := seen.find(message)):
                seen.add(next(unstored), message.fingerprint, message.event_id)
                fresh.append(message.facts)
            elif found[1] != Duplicate.PLAIN and (message.fingerprint, message.event_id) not in doubted:
                doubted.add((message.fingerprint, message.event_id))
                is_doubtful = True
        if one.obstacle:
            intake.unopened.append(place)
        if fresh or is_doubtful:
            intake.new.append(place)
        if any(facts.problem or not Event.is_known(source, facts) for facts in fresh):
            intake.troubled.append(place)
        if is_doubtful:
            intake.doubtful.append(place)
    return intake


def _doubted(source: Source, event_ids: set[int]) -> set[tuple[str, str | None]]:
    """The fingerprints and Event-Ids of the deliveries that may repeat these events."""
    ids = AnyReading.objects.filter(DOUBTFUL, event_id__any=event_ids).values_list("delivery", flat=True)
    return {(one.fingerprint, one.event_id) for each in open_deliveries(source, list(ids)) for one in each.messages}
