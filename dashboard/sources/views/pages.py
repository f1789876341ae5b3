from datetime import timedelta
from typing import Any

from django.conf import settings
from django.db.models import Count, F, OuterRef, Q, Subquery, Sum
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, render
from django.utils import timezone
from django.utils.translation import gettext as _

from dashboard.common.access import Permission, requires
from dashboard.deliveries.text.signatures import steps
from dashboard.sources.forms.sources import SecretForm
from ingest.actions import archiving, quarantine, recovery, sources
from ingest.actions.opening import reopen
from ingest.actions.refusals import refusal_groups
from ingest.models.deliveries import REFUSED, Delivery, Tally
from ingest.models.sources import Source, newest_first
from ingest.rules.origins import Origin
from ingest.rules.signatures import Verdict

SEARCHED_FOR_AN_AMOUNT = 200  # Events.


@requires(Permission.READ)
def source_list(request: HttpRequest) -> HttpResponse:
    latest = newest_first(Delivery.objects.filter(origin=Origin.WEBHOOK), OuterRef("pk"))[:1]
    today = Tally.objects.filter(source=OuterRef("pk"), hour__gt=timezone.now() - timedelta(days=1))
    totals = today.values("source").annotate(total=Sum("deliveries")).values("total")
    rows = Source.objects.order_by(F("archived_at").desc(nulls_first=True), "name").annotate(
        last_at=Subquery(latest.values("received_at")),
        last_verdict=Subquery(latest.values("verdict")),
        verified=Subquery(totals.exclude(REFUSED)),
        refused=Subquery(totals.filter(REFUSED)),
        secret_count=Count("secrets", filter=Q(secrets__retired_at=None)),
    )
    return render(request, "sources/list.html", {"sources": rows})


@requires(Permission.READ)
def source_page(request: HttpRequest, pk: int) -> HttpResponse:
    source = get_object_or_404(Source, pk=pk)
    url = (settings.RECIBO_WEBHOOK_URL or request.build_absolute_uri("/").rstrip("/")) + source.path
    context = {
        "url": url,
        "registration": [(_(step.text), step.code.replace("{url}", url)) for step in source.rules.registration],
        "registration_note": source.rules.registration_note and _(source.rules.registration_note),
        "unused": archiving.is_unused(source),
        "secret_form": SecretForm(),
        "recoverable": recovery.is_worthwhile(source),
    }
    return render(request, "sources/detail.html", context | _status(source) | _quarantine(source))


@requires(Permission.READ)
def status(request: HttpRequest, pk: int) -> HttpResponse:
    return render(request, "sources/_live.html", _status(get_object_or_404(Source, pk=pk)))


@requires(Permission.READ)
def quarantine_card(request: HttpRequest, pk: int) -> HttpResponse:
    return render(request, "sources/_quarantine.html", _quarantine(get_object_or_404(Source, pk=pk)))


def _status(source: Source) -> dict[str, Any]:
    latest = newest_first(Delivery.objects.filter(origin=Origin.WEBHOOK).defer("body"), source).first()
    setting_up = not source.unit_confirmed_at
    secrets = sources.secrets_of(source, timezone.now())
    return {
        "source": source,
        "latest": latest,
        "secrets": secrets,
        "active_secrets": sum(not use.secret.retired_at for use in secrets),
        "steps": steps(latest) if latest and not latest.erased_at and (setting_up or not latest.verified) else [],
        "sample": _first_amount(source) if setting_up else None,
    }


def _first_amount(source: Source) -> dict[str, Any] | None:
    """Read afresh, so that it follows a change of unit before the rebuild has."""
    for event in newest_first(source.events.defer("part"), source).reverse()[:SEARCHED_FOR_AN_AMOUNT]:
        if event.facts.amount and event.origin in (Origin.WEBHOOK, Origin.IMPORT):
            message = reopen(source, [event.pk])[event.pk]
            if message.error or not source.rules.installed:
                return None
            if amount := message.facts.amount:
                return {"event": event, "facts": message.facts, "raw": f"{amount.scaleb(source.dialect.scale):f}"}
    return None


def _quarantine(source: Source) -> dict[str, Any]:
    held = quarantine.held(source)
    return {
        "source": source,
        "now": timezone.now(),
        "usage": quarantine.usage(source),
        "days": settings.RECIBO_QUARANTINE_DAYS,
        "groups": refusal_groups(timezone.now(), source),
        "recovery": source.recoveries.order_by("-finished_at", "id").first(),  # Unfinished ones come first.
        "holds_any": held.exists(),
        "holds_stale": held.filter(verdict=Verdict.STALE).exists(),
    }
