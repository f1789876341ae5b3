from datetime import timedelta

from django.db import transaction
from django.utils import timezone

from ingest.actions import audit
from ingest.actions.audit import Actor
from ingest.models.payments import Note, Payment
from ingest.models.people import User

REPEATED_WITHIN = timedelta(minutes=5)


@transaction.atomic
def add(actor: Actor, payment: Payment, text: str) -> Note:
    """A form that is sent twice makes one note. The text may hold personal data, so the audit only points to it."""
    assert actor.user
    author = User.objects.select_for_update(no_key=True).get(pk=actor.user.pk)  # Two requests at once take turns.
    lately = payment.notes.filter(author=author, created_at__gt=timezone.now() - REPEATED_WITHIN)
    if note := lately.filter(text=text).first():
        return note
    note = payment.notes.create(text=text, author=author)
    audit.record(actor, "note.add", payment, note=note.pk)
    return note
