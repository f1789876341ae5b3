"""Records what the provider confirmed, where its webhooks conflict or never came. It posts changes, and no event."""

from dataclasses import asdict, replace
from datetime import datetime
from hashlib import sha256
from typing import Any

from django.db.models import Max, Q, QuerySet
from django.utils import timezone
from django.utils.translation import gettext as _

from ingest.actions import audit, projection
from ingest.actions.audit import Actor
from ingest.actions.errors import ActionError
from ingest.models.events import Event
from ingest.models.payments import Outcome, Payment, row_ids_of
from ingest.models.people import Role, User, seeing
from ingest.models.proposals import WAITING, Proposal
from ingest.rules.contradictions import contradicts, earliest_time
from ingest.rules.facts import Entry, State
from ingest.rules.masking import mask_text
from ingest.rules.money import ZERO
from ingest.rules.outcomes import Recorded, figures

ENDINGS = (State.SETTLED, State.FAILED, State.CANCELLED, State.EXPIRED)
RECORDERS = (Role.FINANCE, Role.OPERATOR, Role.ADMIN)
TERMS = ("state", "amount", "fee", "returned", "at")


def last_event_id(payment: Payment) -> int:
    return payment.events.aggregate(last=Max("id", default=0))["last"]


def version_of(payment: Payment) -> str:
    """A digest of all that an outcome would overrule: the payment's events as now read, and earlier outcomes."""
    events = [(entry.id, str(entry.facts.state), figures(entry.facts)) for entry in _entries(payment)]
    earlier = sorted(payment.outcomes.values_list("pk", flat=True))
    return sha256(repr([events, earlier]).encode()).hexdigest()[:16]


def proposals_of(payment: Payment) -> QuerySet[Proposal]:
    return (
        Proposal.objects.filter(payment__in=row_ids_of(payment.pk))
        .select_related("author", "decided_by")
        .order_by("id")
    )


def record(
    actor: Actor, payment: Payment, recorded: Recorded, evidence: str, now: datetime, version: str | None = None
) -> Outcome | Proposal:
    """`version` and `recorded.last_event_id` say what the author saw. If the payment has changed, it is refused.

    An outcome that contradicts the provider waits for a second person, if there is one who may record.
    """
    if recorded.state != State.SETTLED:
        recorded = replace(recorded, amount=None, fee=ZERO, returned=ZERO)
    with projection.writing(payment.source):
        if not Payment.objects.filter(pk=payment.pk).exists() or last_event_id(payment) != recorded.last_event_id:
            raise ActionError(_("A new event has arrived for this payment. Read it before you record an outcome."))
        entries = _entries(payment)
        recorded = recorded.having_seen(entries)
        latest = payment.outcomes.order_by("id").last()
        if latest and (latest.recorded, latest.evidence) == (recorded, evidence):
            return latest
        if version not in (None, present := version_of(payment)):
            raise ActionError(_("This payment has changed since you opened the form. Read its timeline again."))
        if waiting := proposals_of(payment).filter(WAITING).first():
            if (_terms(waiting), waiting.evidence, waiting.author) == (_terms(recorded), evidence, actor.user):
                return waiting
            raise ActionError(_("Another outcome is waiting for approval. It has to be approved or declined first."))
        _check(recorded, evidence, now)
        if recorded.at < (earliest := earliest_time(entries)):
            refusal = _("The time of the outcome is long before the payment. The earliest accepted is %(day)s.")
            raise ActionError(refusal % {"day": f"{timezone.localtime(earliest):%Y-%m-%d %H:%M}"})
        recorders = User.objects.filter(seeing(payment.source_id), is_active=True, role__in=RECORDERS)
        is_contradiction = contradicts(recorded, entries, payment.source.rules.reverses)
        if is_contradiction and actor.user and recorders.exclude(pk=actor.user.pk).exists():
            terms = _terms(recorded)
            audit.record(actor, "payment.propose", payment, mask_text(evidence), was=payment.state, **terms)
            return Proposal.objects.create(
                payment=payment, version=present, evidence=evidence, author=actor.user, **terms
            )
        return _apply(actor, payment, recorded, evidence, actor.user, now)


def decide(actor: Actor, payment: Payment, proposal_id: int, approve: bool, now: datetime) -> None:
    """Its author may withdraw a proposal, and only someone else may approve it."""
    with projection.writing(payment.source):
        if not (proposal := proposals_of(payment).filter(WAITING, pk=proposal_id).first()):
            raise ActionError(_("That outcome has already been approved or declined."))
        if not approve:
            audit.record(actor, "payment.decline", payment, **_terms(proposal))
        elif actor.user == proposal.author:
            raise ActionError(_("Someone else has to approve an outcome that you proposed."))
        elif proposal.version != version_of(payment):
            raise ActionError(_("The payment has changed since this was proposed, so it can only be declined."))
        else:
            terms = _terms(proposal) | {"state": State(proposal.state)}
            recorded = Recorded(**terms, last_event_id=last_event_id(payment)).having_seen(_entries(payment))
            proposal.outcome = _apply(actor, payment, recorded, proposal.evidence, proposal.author, now)
        proposal.decided_by, proposal.decided_at = actor.user, now
        proposal.save()


def _apply(
    actor: Actor, payment: Payment, recorded: Recorded, evidence: str, author: User | None, now: datetime
) -> Outcome:
    outcome = payment.outcomes.create(evidence=evidence, author=author, **asdict(recorded))
    projection.refold(payment.source, [payment.pk], now)
    details = _terms(recorded) | {"was": payment.state, "last_event_id": recorded.last_event_id}
    if author and author != actor.user:
        details["proposed_by"] = author.username
    audit.record(actor, "payment.record", payment, mask_text(evidence), **details)
    return outcome


def _entries(payment: Payment) -> list[Entry]:
    own = Event.objects.filter(Q(payment=payment, request=None) | Q(request=payment))
    return [event.entry for event in own.order_by("id")]


def _terms(outcome: Recorded | Proposal) -> dict[str, Any]:
    return {name: getattr(outcome, name) for name in TERMS}


def _check(recorded: Recorded, evidence: str, now: datetime) -> None:
    gross = recorded.amount or ZERO
    if recorded.state not in ENDINGS:
        raise ActionError(_("Only an ending can be recorded: settled, failed, cancelled or expired."))
    if not evidence.strip():
        raise ActionError(_("Say how the provider confirmed it."))
    if recorded.at > now:
        raise ActionError(_("The time of the outcome is in the future."))
    if min(gross, recorded.fee, recorded.returned) < 0:
        raise ActionError(_("Amounts have no sign: the payment's direction gives it."))
    if recorded.state == State.SETTLED and not gross:
        raise ActionError(_("A settled payment needs its amount, which is more than zero."))
    if recorded.fee > gross:
        raise ActionError(_("The fee cannot be more than the gross amount."))
    if recorded.returned > gross:
        raise ActionError(_("More cannot come back than was paid."))
