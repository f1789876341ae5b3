from django.db import transaction

from ingest.actions import audit
from ingest.actions.audit import Actor
from ingest.models.payments import Note, Payment


@transaction.atomic
def add(actor: Actor, payment: Payment, text: str) -> Note:
    """The text may hold personal data, so the audit record only points to it."""
    assert actor.user
    note = payment.notes.create(text=text, author=actor.user)
    audit.record(actor, "note.add", payment, note=note.pk)
    return note
