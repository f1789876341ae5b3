"""All that is held about a person, for their request of access. Nothing in it is masked."""

from datetime import datetime
from typing import Any

from django.utils.translation import gettext as _

from ingest.actions import audit
from ingest.actions.audit import Actor
from ingest.actions.erasers import deferring, ledgers, mentions, runs
from ingest.actions.erasers.bodies import Body
from ingest.actions.errors import ActionError
from ingest.actions.privacy import holds
from ingest.actions.privacy.requests import Preview
from ingest.actions.reasons import required_reason
from ingest.models.deliveries import Delivery
from ingest.models.disputes import Proof
from ingest.models.payments import Note, Outcome, Payment, row_ids_of
from ingest.models.reconciliations import Reconciliation
from ingest.rules import content
from ingest.rules.handling import tidy
from ingest.rules.persons import Person
from ingest.rules.recognition import Match, Said, is_about

MOST_PAYMENTS = 5000
_COLUMNS = ("kind", "direction", "state", "dispute", "external_id", "end_to_end_id", "currency")
_AMOUNTS = ("amount", "fee", "returned", "net")


def export(actor: Actor, seen: Preview, reason: str, now: datetime) -> bytes:
    """JSON. A payment with only the person's name may be a namesake's, so it is named and not disclosed."""
    found, reason = seen.found, required_reason(reason)
    if seen.is_empty:
        raise ActionError(_("Nothing is held under that document."))
    if len(found.payments) > MOST_PAYMENTS:
        raise ActionError(
            _("An export can hold %(limit)s payments, and this document has more.") % {"limit": MOST_PAYMENTS}
        )
    person, sure = found.person, found.by(Match.DOCUMENT) + found.by(Match.KEY)
    rows = Payment.with_merged.filter(id__any=sure).exclude(merged_into_id__in=sure).select_related("source")
    files = Reconciliation.objects.filter(pk__any=ledgers.files_about(person))
    record = {
        "exported_at": now.isoformat(timespec="seconds"),
        "person": person.to_json(),
        "payments": [_payment(person, payment) for payment in rows.order_by("id")],
        "payments_with_only_the_name": sorted([*found.by(Match.NAME), *found.ambiguous]),
        "other_deliveries": [_delivery(person, one) for one in Delivery.objects.filter(id__any=found.deliveries)],
        "ledger_files": [{"reconciliation": one.pk, "uploaded_at": one.created_at.isoformat()} for one in files],
        "mentions": [{"in": table, "id": pk} for table, pk in mentions.places(person)],
        "legal_hold": seen.hold is not None,
    }
    audit.record(actor, "person.export", None, holds.impersonal(reason, person), payments=len(sure))
    return content.dump(record, 2).encode() + b"\n"


def _payment(person: Person, payment: Payment) -> dict[str, Any]:
    row_ids, dialect = row_ids_of(payment.pk), payment.source.dialect
    events = list(deferring.events_of([payment.pk]).prefetch_related("delivery").order_by("id"))
    errors = runs.runs_of([event.pk for event in events], row_ids).exclude(error="").order_by("id")
    return {
        "id": payment.pk,
        "source": payment.source.name,
        **{name: getattr(payment, name) for name in _COLUMNS},
        **{name: None if (value := getattr(payment, name)) is None else str(tidy(value)) for name in _AMOUNTS},
        "started_at": payment.started_at.isoformat(),
        "events": [
            {"id": event.pk, "type": event.type, "received_at": event.received_at.isoformat()}
            | _payload(person, Said(event.facts, event.payload, dialect))
            for event in events
        ],
        "notes": list(Note.objects.filter(payment__in=row_ids).order_by("id").values_list("text", flat=True)),
        "outcomes_by_hand": list(Outcome.objects.filter(payment__in=row_ids).values_list("evidence", flat=True)),
        "attachments": [
            f"{one.name}.{one.extension}" for one in Proof.objects.filter(payment__in=row_ids).defer("content")
        ],
        "handlers_errors": list(errors.values_list("error", flat=True)),
    }


def _delivery(person: Person, delivery: Delivery) -> dict[str, Any]:
    events = [_payload(person, said) for said in Body(delivery.source, delivery).said if is_about(person, said)]
    about = {"id": delivery.pk, "source": delivery.source.name, "received_at": delivery.received_at.isoformat()}
    return about | {"refused": delivery.refused, "events": events}


def _payload(person: Person, event: Said) -> dict[str, Any]:
    """One that lists other people beside this person, such as a charge's expected payers, is not theirs to see."""
    if person.excludes(event.counterparty.documents) and person.has_document(event.counterparty.documents):
        return {"payload": None, "withheld": "It also names other people."}
    return {"payload": event.payload}
