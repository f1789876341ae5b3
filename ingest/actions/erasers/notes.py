"""What staff typed on a payment or attached to it. Who did so, and when, stays."""

from collections.abc import Collection, Sequence
from dataclasses import replace
from datetime import datetime

from django.db.models.functions import Coalesce

from ingest.actions.erasers.counts import Batch, Erased
from ingest.actions.erasers.mentions import erase_in
from ingest.models.attention import Item
from ingest.models.audit import TypedReason
from ingest.models.disputes import Proof
from ingest.models.events import Event
from ingest.models.payments import Note, Outcome
from ingest.models.proposals import Proposal
from ingest.models.reconciliations import Explanation
from ingest.models.sources import Source
from ingest.rules.persons import ERASED, Person, full_name
from ingest.rules.terms import document_term

COLUMNS = {Note: "text", Outcome: "evidence", Proposal: "evidence", Item: "note"}


def erase(batch: Batch, events: Sequence[Event], row_ids: Collection[int]) -> None:
    for model, column in COLUMNS.items():
        rows = model._base_manager.filter(payment_id__any=row_ids).exclude(**{f"{column}__in": ["", ERASED]})
        batch.counts[Erased.NOTES] += rows.update(**{column: ERASED})
    batch.counts[Erased.ATTACHMENTS] += Proof.objects.filter(payment_id__any=row_ids).delete()[0]
    TypedReason.objects.filter(entry__subject_type="payment", entry__subject_id__any=list(map(str, row_ids))).delete()
    # An auditor reads why a difference was accepted, so an explanation loses only the people in it.
    if row_ids and (explanations := Explanation.objects.filter(line__payment_ids__overlap=list(row_ids))).exists():
        batch.counts[Erased.TEXTS] += erase_in(explanations, ["text"], _people_in(events))


def rows_written_on(source: Source, before: datetime) -> set[int]:
    """The current payments that still have a note or a file from before this time."""
    tables = [Note.objects.exclude(text=ERASED), Proof.objects.all()]
    tables += [model.objects.exclude(evidence=ERASED) for model in (Outcome, Proposal)]
    row = Coalesce("payment__merged_into", "payment")
    old = (rows.filter(payment__source=source, created_at__lt=before).values_list(row, flat=True) for rows in tables)
    return set().union(*old)


def _people_in(events: Sequence[Event]) -> Person:
    documents = {document_term(one).removeprefix("d:") for event in events for one in event.facts.documents}
    names = {full_name(name) for event in events for name in event.facts.names}
    people = Person(sorted(one for one in documents if len(one) > 4), sorted(names - {""}))
    return replace(people, words=people.name_words)
