"""What other pages show of the provider's API."""

import re
from collections.abc import Iterable
from datetime import date, timedelta
from typing import Any

from django import template
from django.utils import timezone

from dashboard.lookups import text
from ingest.actions import coverage
from ingest.actions.lookups import asking, wording
from ingest.models.lookups import Absence, ApiAccess, Lookup, Sweep
from ingest.models.payments import Payment
from ingest.models.sources import Source
from ingest.rules.facts import PAID
from ingest.rules.masking import mask_text

DAYS_ON_SOURCE = 7
_ID = re.compile(r"\S{1,128}")
_END_TO_END_ID = re.compile(r"[ED][0-9A-Z]{8}20[0-9]{10}[0-9A-Za-z]{1,11}")

register = template.Library()


@register.inclusion_tag("lookups/_ask.html", takes_context=True)
def ask_provider(
    context: template.Context,
    sources: Source | Iterable[Source] = (),
    payment: Payment | None = None,
    searched: str = "",
    **ids: str | None,
) -> dict[str, Any]:
    """A button for each source that has an API, with its last answer. Ids that look personal are never sent."""
    if _END_TO_END_ID.fullmatch(searched):
        ids = {"end_to_end_id": searched}
    elif _ID.fullmatch(searched):
        ids = {"external_id": searched, "transaction_id": searched}
    known = {name: value for name, value in ids.items() if value and mask_text(value) == value}
    wanted = [payment.source] if payment else [sources] if isinstance(sources, Source) else sources
    wanted = wanted if payment or known.keys() & asking.IDS else []
    able = Source.objects.filter(pk__in=[one.pk for one in wanted], api_access__isnull=False).order_by("name")
    return {
        "questions": [(one, asking.latest(one, payment, **known)) for one in able],
        "absence": payment and payment.state in PAID and Absence.objects.filter(payment=payment).first(),
        "fields": {"payment": str(payment.pk)} if payment else known,
        "csrf_token": context.get("csrf_token"),
    }


@register.inclusion_tag("lookups/_answer.html")
def lookup_answer(lookup: Lookup) -> dict[str, Any]:
    tone, said = text.answer(lookup)
    others = [one for one in asking.payments_found(lookup) if one.pk != lookup.payment_id] if lookup.found else []
    return {"lookup": lookup, "tone": tone, "said": said, "others": others}


@register.inclusion_tag("lookups/_sweep.html", takes_context=True)
def sweep_status(context: template.Context, sweep: Sweep) -> dict[str, Any]:
    days = coverage.days_of(sweep.source, sweep.first_day, sweep.last_day)
    return {
        "sweep": sweep,
        "sentences": text.outcome(sweep, days) if sweep.finished_at else [],
        "waits": wording.trouble_of(sweep),
        **{name: context.get(name) for name in ("can", "csrf_token")},
    }


@register.inclusion_tag("lookups/_days.html")
def checked_days(source: Source, first: date, last: date, folded: bool = False) -> dict[str, Any]:
    days = coverage.days_of(source, first, last)
    return {
        "source": source,
        "first": first,
        "last": last,
        "folded": folded,
        "sentences": text.checked(source, days),
        "tone": text.tone(days),
        "stretches": text.stretches(days) if source.has_api or any(day.checked_at for day in days) else [],
        "gaps": wording.cannot_list(source, coverage.gaps_of(source, days)),
    }


@register.inclusion_tag("lookups/_api.html", takes_context=True)
def api_card(context: template.Context, source: Source) -> dict[str, Any]:
    access = ApiAccess.objects.filter(source=source).first()
    yesterday = source.day_of(timezone.now()) - timedelta(days=1)
    return {
        "source": source,
        "access": access,
        "trouble": wording.describe(source, access.trouble, access.trouble_number) if access and access.trouble else "",
        "sweep": source.sweeps.order_by("-finished_at", "id").first(),  # Unfinished ones come first.
        "first": yesterday - timedelta(days=DAYS_ON_SOURCE - 1),
        "last": yesterday,
        "now": timezone.now(),
        **{name: context.get(name) for name in ("can", "csrf_token")},
    }
