"""Records what the provider confirmed, where its webhooks conflict or never came. It posts changes, and no event."""

from dataclasses import asdict, replace
from datetime import datetime

from django.db.models import Max, Q
from django.utils.translation import gettext as _

from ingest.actions import audit, projection
from ingest.actions.audit import Actor
from ingest.actions.errors import ActionError
from ingest.models.events import Event
from ingest.models.payments import Outcome, Payment
from ingest.rules.facts import State
from ingest.rules.lifecycle import Recorded
from ingest.rules.masking import mask_text
from ingest.rules.money import ZERO

ENDINGS = (State.SETTLED, State.FAILED, State.CANCELLED, State.EXPIRED)


def last_event_id(payment: Payment) -> int:
    return payment.events.aggregate(last=Max("id", default=0))["last"]


def record(actor: Actor, payment: Payment, recorded: Recorded, evidence: str, now: datetime) -> Outcome:
    """`recorded.last_event_id` is the last event that its author saw: nobody overrules one unseen."""
    if recorded.state != State.SETTLED:
        recorded = replace(recorded, amount=None, fee=ZERO, returned=ZERO)
    _check(recorded, evidence, now)
    with projection.writing(payment.source):
        if not Payment.objects.filter(pk=payment.pk).exists() or last_event_id(payment) != recorded.last_event_id:
            raise ActionError(_("A new event has arrived for this payment. Read it before you record an outcome."))
        own = Event.objects.filter(Q(payment=payment, request=None) | Q(request=payment))
        recorded = recorded.having_seen(event.entry for event in own)
        latest = payment.outcomes.order_by("id").last()
        if latest and (latest.recorded, latest.evidence) == (recorded, evidence):
            return latest
        outcome = payment.outcomes.create(evidence=evidence, author=actor.user, **asdict(recorded))
        projection.refold(payment.source, [payment.pk], now)
        terms = {name: value for name, value in asdict(recorded).items() if name != "seen"}
        audit.record(actor, "payment.record", payment, mask_text(evidence), was=payment.state, **terms)
    return outcome


def _check(recorded: Recorded, evidence: str, now: datetime) -> None:
    if recorded.state not in ENDINGS:
        raise ActionError(_("Only an ending can be recorded: settled, failed, cancelled or expired."))
    if not evidence.strip():
        raise ActionError(_("Say how the provider confirmed it."))
    if recorded.at > now:
        raise ActionError(_("The time of the outcome is in the future."))
    if recorded.state == State.SETTLED and recorded.amount is None:
        raise ActionError(_("A settled payment needs its amount."))
    if min(recorded.amount or ZERO, recorded.fee, recorded.returned) < 0:
        raise ActionError(_("Amounts have no sign: the payment's direction gives it."))
    if recorded.returned > (recorded.amount or ZERO):
        raise ActionError(_("More cannot come back than was paid."))
