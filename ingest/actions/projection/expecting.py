"""Keeps expectations equal to the payments under their ids, in the transaction that changes either."""

from collections import defaultdict
from collections.abc import Collection
from datetime import datetime

from django.db.models import Q
from django.db.models.functions import Coalesce

from ingest.models import bulk
from ingest.models.expectations import Expectation, UnannouncedPayout
from ingest.models.payments import Payment
from ingest.models.sources import Source
from ingest.rules.batch import PaymentBatch
from ingest.rules.expectations import Attempt, Result, Terms, judge, unannounced
from ingest.rules.facts import MIRRORS, Direction
from ingest.rules.planning import Plan


def follow(source: Source, batch: PaymentBatch, plan: Plan, now: datetime) -> None:
    """After a plan was stored. A payment may have left one external_id for another."""
    external_ids = {one.folded.external_id for one in plan.payments} | {row.external_id for row in batch.rows.values()}
    refresh(source, set(filter(None, external_ids)), now, [*plan.retired, *(one.id for one in plan.payments)])


def refresh(source: Source, external_ids: Collection[str], now: datetime, payment_ids: Collection[int] = ()) -> None:
    """Call it as the source's writer. The queries name no source, or PostgreSQL might walk the source's index."""
    expected, before = defaultdict[str | None, list[Terms]](list), dict[int, Result]()
    rows = Expectation.objects.filter(external_id__any=external_ids, cancelled_at=None)
    columns = ("source", "external_id", "stored_status", "payment", *Terms._fields)
    for source_id, external_id, status, payment_id, *terms in rows.values_list(*columns):
        if source_id == source.pk:
            expected[external_id].append(Terms(*terms))
            before[terms[0]] = Result(status, payment_id)
    since = source.expects_payouts_since
    if not (expected or since):
        return

    which = Q(external_id__any=set(expected))
    if since:
        which |= Q(id__any=payment_ids) | Q(external_id__any=external_ids, direction=Direction.OUT)
    payments = Payment.objects.filter(which).annotate(at=Coalesce("settled_at", "changed_at"))
    attempts, watched = defaultdict[str | None, list[Attempt]](list), set[int]()
    for source_id, external_id, began, *row in payments.values_list(
        "source", "external_id", "started_at", *Attempt._fields
    ):
        if source_id == source.pk and (attempt := Attempt(*row)).kind not in MIRRORS:
            attempts[external_id].append(attempt)
            if since and began >= since:
                watched.add(attempt.id)

    results = {pk: one for name, terms in expected.items() for pk, one in judge(terms, attempts[name]).items()}
    changed = [(pk, *result) for pk, result in results.items() if result != before[pk]]
    bulk.update(Expectation, [{"id": pk, "stored_status": status, "payment_id": to} for pk, status, to in changed])
    if since:
        alarming = watched & {
            one.id for name, some in attempts.items() for one in unannounced(expected[name], some, results)
        }
        UnannouncedPayout.objects.filter(payment_id__any={*watched, *payment_ids} - alarming).delete()
        marks = [{"payment_id": pk, "source_id": source.pk, "noticed_at": now} for pk in alarming]
        bulk.insert(UnannouncedPayout, marks, "DO NOTHING")
