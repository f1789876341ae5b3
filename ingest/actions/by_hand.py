"""Records a payment of which no webhook came, where the provider has no API to ask."""

from dataclasses import replace
from datetime import datetime
from decimal import Decimal

from django.db.models import Q
from django.utils.translation import gettext as _

from ingest.actions import audit, evidence, outcomes, projection
from ingest.actions.audit import Actor
from ingest.actions.errors import ActionError
from ingest.models.events import Event
from ingest.models.payments import Payment, Term
from ingest.models.sources import Source
from ingest.rules.by_hand import Entered
from ingest.rules.facts import OPEN, PAID, State
from ingest.rules.money import ZERO
from ingest.rules.origins import Origin
from ingest.rules.outcomes import Recorded
from ingest.rules.terms import id_term


def is_allowed(source: Source) -> bool:
    return not source.has_api


def namesakes(external_id: str, sources: list[Source]) -> list[Payment]:
    """The payments that are known under this id, of ours or of the provider's."""
    owners = list(Term.objects.filter(term=id_term(external_id)).values_list("payment_id", flat=True))
    named = Payment.objects.filter(Q(external_id=external_id) | Q(id__any=owners)).order_by("id")
    return [payment for payment in named.select_related("source") if payment.source in sources]


def record(
    actor: Actor, source: Source, entered: Entered, fee: Decimal, proof: str, seen: list[int], now: datetime
) -> Payment:
    """`seen` has the ids of the paid payments that its author was shown under this id."""
    if not is_allowed(source):
        raise ActionError(_("This source has an API. Ask the provider instead."))
    with projection.writing(source):
        others = [one for one in namesakes(entered.external_id, [source]) if one.direction == entered.direction]
        if undecided := next(
            (one for one in others if one.state in (*OPEN, State.CONFLICT) and not one.is_request), None
        ):
            text = _("Payment %(id)s has this id, and has not ended. Record its outcome on its own page instead.")
            raise ActionError(text % {"id": undecided.pk})
        paid = [one.pk for one in others if one.state in PAID]
        if unseen := sorted({*paid} - {*seen}):
            text = _("Payment %(id)s has settled under this id since you opened the form. It may be the same money.")
            raise ActionError(text % {"id": unseen[0]})
        keys = {key for event in Event.objects.filter(payment_id__any=paid) for key in event.facts.keys}
        body = replace(entered, apart_from=sorted(keys)).body
        Source.objects.filter(pk=source.pk).update(has_payments_by_hand=True)
        if not (stored := evidence.take_in(source, Origin.HAND, [evidence.Evidence(body, now)], now).delivery_ids):
            raise ActionError(_("This payment has already been recorded by hand."))
        event = Event.objects.get(readings__delivery=stored[0])
        assert event.payment
        outcomes.record(
            actor, event.payment, Recorded(State.SETTLED, entered.amount, fee, ZERO, entered.at, event.pk), proof, now
        )
        audit.record(actor, "payment.enter", event.payment, source=source.name, direction=entered.direction)
    return event.payment
