"""Appends a plan's changes to the journal, and gives them their runs."""

from collections.abc import Mapping
from datetime import date, datetime, timedelta
from zoneinfo import ZoneInfo

from ingest.actions.feed import reserve_ids
from ingest.actions.projection import tallying
from ingest.actions.runs import create_change_runs
from ingest.models import bulk
from ingest.models.changes import Change
from ingest.models.sources import Source
from ingest.rules import handling, journal
from ingest.rules.attribution import Attribution
from ingest.rules.batch import PaymentBatch
from ingest.rules.changes import Posting
from ingest.rules.planning import Plan


def draft(source: Source, batch: PaymentBatch, plan: Plan) -> list[tuple[Posting, handling.Payment]]:
    """The changes to post. If one's key is in the journal already, the rules are told so and asked again."""
    elsewhere: set[str] = set()
    while True:
        new = journal.post(batch, plan, ZoneInfo(source.time_zone), elsewhere)
        found = Change.objects.filter(key__any=[posting.key for posting, _ in new]).values_list("key", flat=True)
        if not (taken := set(map(str, found))):
            return new
        elsewhere |= taken


def post(
    source: Source, new: list[tuple[Posting, handling.Payment]], origins: Mapping[str, Attribution], now: datetime
) -> None:
    ids = dict(zip((posting.key for posting, _ in new), reserve_ids(len(new)), strict=True))
    corrected = Change.objects.filter(key__any={posting.corrects for posting, _ in new} - {None})
    known = {str(key): pk for key, pk in corrected.values_list("key", "id")} | ids
    first_open = source.closed_through + timedelta(days=1) if source.closed_through else date.min
    common = {"source_id": source.pk, "recorded_at": now}
    rows = [
        {
            "id": ids[posting.key],
            "payment_id": posting.payment_id,
            "key": posting.key,
            "corrects_id": posting.corrects and known[posting.corrects],
            "type": posting.type,
            "origin": origins[posting.key].origin,
            "movement": posting.movement,
            "at": posting.at,
            "day": max(posting.place.happened_on, first_open),
            "net": posting.figures.net,
            "stored_payment": handling.pack_payment(payment),
            **posting.place._asdict(),
            **posting.figures._asdict(),
            **common,
        }
        for posting, payment in new
    ]
    bulk.insert(Change, rows)
    tallying.add_changes(ids.values())
    create_change_runs(
        source, [(ids[posting.key], posting.type) for posting, _ in new if not origins[posting.key].quiet], now
    )
