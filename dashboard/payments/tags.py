"""Filters for a payment's pages."""

from datetime import datetime, timedelta
from typing import Any

from django import template
from django.utils.translation import gettext_lazy as _

from dashboard.common import badges
from dashboard.common.masking import Masker
from dashboard.payments.text.reasons import reason_words
from dashboard.payments.text.trace import Trace
from dashboard.payments.text.wording import DISPUTES
from ingest.models.events import Event
from ingest.rules.disputes import USUAL_DEFENCE, Case
from ingest.rules.facts import Effect, Facts, State
from ingest.rules.masking import hide
from ingest.rules.origins import Origin

LATE = timedelta(minutes=5)
EFFECTS: dict[Effect | None, Any] = {
    Effect.RETURN: _("Return"),
    Effect.NOTE: _("No money moved"),
    Effect.BLOCK: _("Money blocked"),
    Effect.REFUND: _("Refund made"),
    Effect.REFUND_OR_RELEASE: _("Refund made, or money released"),
}
REQUESTS: dict[State | None, Any] = {
    State.CREATED: _("Request open"),
    State.PROCESSING: _("Request answered"),
    State.EXPIRED: _("Request expired"),
    State.CANCELLED: _("Request cancelled"),
    State.FAILED: _("Request failed"),
}

register = template.Library()
register.filter("hidden", hide)


@register.filter
def deadline(case: Case) -> datetime:
    return case.deadline or case.opened_at + USUAL_DEFENCE


@register.filter
def reason(text: str, masker: Masker) -> str:
    return reason_words(text, masker.text)


@register.filter
def reason_of(trace: Trace, event: Event) -> str:
    return reason(trace.reasons.get(event.pk, ""), trace.masker)


@register.filter
def through(text: str | None, masker: Masker) -> str:
    return masker.text(text or "")


@register.filter
def personal(text: str, masker: Masker) -> str:
    return masker.personal(text)


@register.filter
def happening(facts: Facts) -> str:
    """What an event did to its payment."""
    if facts.origin == Origin.HAND:
        return str(_("Entered with no webhook"))
    if facts.effect == Effect.REQUEST:
        return str(REQUESTS.get(facts.state) or badges.word(facts.state or ""))
    return str(EFFECTS.get(facts.effect) or DISPUTES.get(facts.dispute or "") or badges.word(facts.state or ""))


@register.filter
def lateness(event: Event) -> timedelta | None:
    delay = event.received_at - event.entry.at
    return delay if delay > LATE and event.origin == Origin.WEBHOOK else None
