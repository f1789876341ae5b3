"""Legal holds. While one lasts, neither a request nor age erases anything that names its person."""

from dataclasses import replace
from datetime import datetime

from django.db import transaction
from django.utils.translation import gettext as _

from ingest.actions import audit, personal_values
from ingest.actions.audit import Actor
from ingest.actions.errors import ActionError
from ingest.actions.privacy import finding
from ingest.actions.reasons import required_reason
from ingest.models.erasures import Hold
from ingest.models.sources import Source
from ingest.rules.persons import Person


def hold_on(person: Person) -> Hold | None:
    return Hold.objects.filter(document__in=person.documents).first()


@transaction.atomic
def add(actor: Actor, document: str, reason: str, now: datetime) -> tuple[Hold, int]:
    """Returns the hold, and how many payments it keeps now. The same again changes nothing."""
    person, reason = finding.person_of(document), required_reason(reason)
    # A batch that is being erased ends first, and none that follows can miss the hold.
    list(Source.objects.select_for_update(no_key=True).order_by("pk"))
    found = finding.find_payments(person)
    if not found.payments:
        finding.require_check_digits(document)
    if not (hold := hold_on(person)):
        hold = Hold.objects.create(
            document=min(person.documents, key=len),
            stored_person=found.person.to_json(),
            author=actor.name[:200],
            reason=impersonal(reason, found.person),
            created_at=now,
        )
        audit.record(actor, "hold.add", hold, hold.reason, payments=len(found.payments))
    return hold, len(found.payments)


@transaction.atomic
def remove(actor: Actor, hold: Hold | None, reason: str) -> None:
    reason = required_reason(reason)
    if not (hold := hold and Hold.objects.select_for_update().filter(pk=hold.pk).first()):
        raise ActionError(_("There is no legal hold on that document."))
    audit.record(actor, "hold.remove", hold, impersonal(reason, hold.person))
    hold.delete()


def impersonal(reason: str, person: Person) -> str:
    """A reason that is about this person, as it can be kept for good."""
    return personal_values.hidden_in(replace(person, words=person.name_words).erased_from(reason))
