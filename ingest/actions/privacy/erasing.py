"""Carries out an erasure. Each step commits with its progress, so after a crash it goes on where it was."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from datetime import datetime, timedelta
from functools import partial
from typing import Any

from django.db import transaction
from django.db.models import QuerySet
from django.db.models.functions import Now

from ingest.actions import audit, exports
from ingest.actions.erasers import deferring, digests, ledgers, mentions, payments, runs, sessions
from ingest.actions.erasers.counts import Batch, Erased
from ingest.actions.privacy import finding, holds
from ingest.actions.privacy.requests import read_unread
from ingest.actions.waking import wake
from ingest.models.deliveries import Delivery
from ingest.models.erasures import RUNNING, WAITING, Erasure, Stage
from ingest.models.events import Event
from ingest.models.payments import Payment, Term
from ingest.models.reconciliations import Reconciliation
from ingest.models.runs import RunStatus
from ingest.models.sources import Source
from ingest.rules.persons import ERASED, Person
from ingest.rules.recognition import is_about

BATCH = 100
MARGIN = timedelta(minutes=1)  # For the length of a step, and for clocks that differ.


def step(erasure: Erasure, now: datetime) -> bool:
    """Refreshes `erasure`. Returns whether the next step can follow at once."""
    read_unread(now)
    with transaction.atomic():
        is_ours = Erasure.objects.filter(RUNNING, pk=erasure.pk).select_for_update(skip_locked=True).exists()
        erasure.refresh_from_db()
        if not is_ours:
            return False
        if holds.hold_on(erasure.person):
            erasure.stage = Stage.HELD
            erasure.save(update_fields=["stage"])
            return False
        if erasure.stage == Stage.SEARCHING:
            _search(erasure)
        elif erasure.done < erasure.total:
            _erase_batch(erasure, now)
        elif not _add_latecomers(erasure):
            _finish(erasure, now)
            return False
    return True


def resume(now: datetime) -> None:
    """Takes up the erasures whose hold was lifted, and tries again what disputes and others' holds kept."""
    for erasure in Erasure.objects.filter(WAITING):
        row, person = Erasure.objects.filter(pk=erasure.pk, stage=erasure.stage), erasure.person
        rows, deliveries = erasure.deferred_payments, erasure.deferred_deliveries
        if holds.hold_on(person):
            continue
        if erasure.stage == Stage.HELD:
            row.update(stage=Stage.SEARCHING)
            wake()
        elif set(rows) - deferring.deferred(rows) or payments.any_loose_is_free(deliveries, partial(is_about, person)):
            again = {"payments": rows, "deliveries": deliveries, "deferred_payments": [], "deferred_deliveries": []}
            row.update(stage=Stage.ERASING, done=0, **again)
            wake()


def _search(erasure: Erasure) -> None:
    found = finding.find(erasure.person, erasure.is_thorough)
    erasure.stored_person, erasure.stage, erasure.done = found.person.to_json(), Stage.ERASING, 0
    erasure.payments, erasure.deliveries = sorted(found.payments), found.deliveries
    erasure.deferred_payments, erasure.deferred_deliveries, erasure.finished_at = [], [], None
    erasure.counts |= {Erased.NAMESAKES: int(found.has_namesake), Erased.AMBIGUOUS: len(found.ambiguous)}
    erasure.save()


def _erase_batch(erasure: Erasure, now: datetime) -> None:
    person, counts, done = erasure.person, Counter[str](erasure.counts), erasure.done
    if ids := erasure.payments[done : done + BATCH]:
        for batch, some in _by_source(Payment.with_merged.filter(id__any=ids), now, person, counts):
            erasure.deferred_payments += sorted(payments.erase_payments(batch, some))
    else:
        ids = erasure.deliveries[done - len(erasure.payments) :][:BATCH]
        for batch, some in _by_source(Delivery.objects.filter(id__any=ids), now, person, counts):
            erasure.deferred_deliveries += sorted(payments.erase_loose(batch, some, partial(is_about, person)))
    erasure.done, erasure.counts = done + len(ids), dict(counts)
    erasure.save(update_fields=["done", "counts", "deferred_payments", "deferred_deliveries"])


def _by_source(
    rows: QuerySet[Any], now: datetime, person: Person, counts: Counter[str]
) -> Iterator[tuple[Batch, list[int]]]:
    """The step becomes each source's one writer."""
    found = list(rows.values_list("source_id", "id"))
    sources = Source.objects.filter(pk__in={source_id for source_id, _pk in found}).order_by("pk")
    for source in sources.select_for_update(no_key=True):
        yield Batch(source, now, person, counts), [pk for source_id, pk in found if source_id == source.pk]


def _add_latecomers(erasure: Erasure) -> bool:
    """Payments that were read after the search. An erasure that is taken up again keeps to what it deferred."""
    late = set() if erasure.finished_at else finding.rows_with_document(erasure.person).difference(erasure.payments)
    if late:
        erasure.done, erasure.deferred_deliveries = len(erasure.payments), []
        erasure.payments += sorted(late)
        erasure.save(update_fields=["payments", "done", "deferred_deliveries"])
    return bool(late)


def _finish(erasure: Erasure, now: datetime) -> None:
    """Erases the person from all that is in no payment, once no work that is under way can write them again."""
    person, counts = erasure.person, Counter[str](erasure.counts)
    rows = set(erasure.payments).difference(erasure.deferred_payments)
    loose = Event.objects.filter(delivery_id__any=erasure.deliveries)
    erased_at = {pk: at for pk, at in (deferring.events_of(rows) | loose).values_list("id", "erased_at") if at}
    theirs = runs.runs_of(erased_at, rows)
    # An attempt that began before its payload was erased may yet quote it in an error.
    began = theirs.filter(status=RunStatus.RUNNING, due_at__gt=Now(), event__isnull=False)
    if any(at and at <= erased_at[pk] + MARGIN for pk, at in began.values_list("event_id", "started_at")):
        return
    if not ledgers.make_waiting(files := ledgers.files_about(person), now):
        return
    counts[Erased.RUNS] += runs.erase(theirs)
    counts[Erased.LEDGERS] += ledgers.erase_files(Reconciliation.objects.filter(pk__any=files))
    counts[Erased.TEXTS] += ledgers.erase_lines(
        person, lambda text: f"{ERASED} {digests.digest(erasure.key, text)[:8]}"
    )
    # A word of the name that no other payment has can only mean this person.
    own_words = [word for word in person.name_words if not Term.objects.filter(term=f"n:{word}").exists()]
    counts[Erased.TEXTS] += mentions.erase(replace(person, words=own_words), erasure.deferred_payments)
    exports.discard_all()
    counts[Erased.SESSIONS] += sessions.erase(person, now)
    erasure.counts, erasure.finished_at = dict(+counts), now
    if erasure.deferred_payments or erasure.deferred_deliveries:
        erasure.stage = Stage.DEFERRED
    else:
        erasure.stage, erasure.stored_person = Stage.FINISHED, None
        audit.record(audit.Actor.system(), "erasure.finish", erasure, **erasure.counts)
    erasure.save(update_fields=["counts", "stage", "stored_person", "finished_at"])
