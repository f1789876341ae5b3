"""The search box. What was typed is kept in the session, so that results have an address that does not hold it."""

import secrets
from datetime import timedelta
from typing import Any

from django.db.models import Exists, OuterRef, Subquery, Sum
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.utils import timezone
from django.utils.text import Truncator

from dashboard.common.access import Permission, requires
from dashboard.common.lists import PAGE_SIZE
from dashboard.common.paging import paginate
from dashboard.common.submissions import repeatable
from dashboard.expectations.text import Answer, answer
from dashboard.payments.tables import PaymentTable
from ingest.actions.expectations import unmet_with_id
from ingest.actions.search import LONGEST, find, stray_events
from ingest.models.deliveries import Tally, Unread
from ingest.models.events import Event
from ingest.models.payments import Payment
from ingest.models.sources import Source, newest_first
from ingest.rules import search_input
from ingest.rules.masking import mask_text
from ingest.rules.origins import Origin
from ingest.rules.signatures import Verdict

REMEMBERED = 20
REMEMBERED_CHARACTERS = 3 * LONGEST  # Every request reads the session.
LATELY = timedelta(hours=24)
SILENCE = timedelta(hours=1)
LONGEST_HEADING = 80
MOST_EXPECTED = 5


@requires(Permission.READ)
@repeatable
def search(request: HttpRequest) -> HttpResponse:
    if not (text := search_input.tidy(request.POST.get("q", ""))):
        return render(request, "payments/search/start.html")
    found = find(text)
    hits = Payment.objects.filter(found.where).order_by(found.sort).values_list("pk", flat=True)[:2]
    if len(hits) == 1 and not found.in_part and not stray_events(text).exists() and not _expected(text, hits[0]):
        return redirect("payment", hits[0])
    key = secrets.token_hex(6)
    searches = [[key, text], *request.session.get("searches", [])][:REMEMBERED]
    while sum(len(text) for _key, text in searches) > REMEMBERED_CHARACTERS:
        searches.pop()
    request.session["searches"] = searches
    return redirect("search-results", key)


@requires(Permission.READ)
def results(request: HttpRequest, key: str) -> HttpResponse:
    if not (text := dict(request.session.get("searches", [])).get(key)):
        return render(request, "payments/search/start.html", {"forgotten": True})
    found = find(text, near=True)
    hits = Payment.objects.filter(found.where).prefetch_related("source")
    page = paginate(hits, found.sort, request.GET.get("cursor"), PAGE_SIZE)
    shown = mask_text(f" {text} ,")[1:-2]  # As prose, since a bare number here may well be a document.
    context = {
        "shown": Truncator(shown).chars(LONGEST_HEADING),
        "typed": text if shown == text else "",
        "page": page,
        "table": PaymentTable(page.rows),
        "in_part": found.in_part,
        "expected": _expected(text),
        "strays": stray_events(text).prefetch_related("source").order_by("-id")[:10],
    }
    return render(request, "payments/search/results.html", context | ({} if page.rows else _reception()))


def _expected(text: str, besides: int = 0) -> list[Answer]:
    """Last month's payment under the same id must not hide that this month's has not come."""
    unmet = unmet_with_id(text).exclude(payment=besides).select_related("source", "payment")
    return [answer(one, timezone.now()) for one in unmet[:MOST_EXPECTED]]


def _reception() -> dict[str, Any]:
    """Whether webhooks may be missing: no webhook is not proof of no payment."""
    now = timezone.now()
    events = Event.objects.filter(source=OuterRef("pk"))
    refused = Tally.objects.filter(source=OuterRef("pk"), hour__gte=now - LATELY).exclude(verdict=Verdict.VERIFIED)
    sources = Source.objects.order_by("name").annotate(
        heard_at=Subquery(
            newest_first(Event.objects.filter(origin=Origin.WEBHOOK), OuterRef("pk")).values("received_at")[:1]
        ),
        refused=Subquery(refused.values("source").annotate(count=Sum("deliveries")).values("count")),
        unread=Exists(Unread.objects.filter(source=OuterRef("pk"))),
        unreadable=Exists(events.filter(problem__isnull=False, received_at__gte=now - LATELY)),
    )
    return {
        "sources": sources,
        "silent_before": now - SILENCE,
        "any_refused": any(source.refused for source in sources),
        "any_silent": any(not one.heard_at or one.heard_at < now - SILENCE for one in sources if not one.archived_at),
        "any_unread": any(source.unread or source.unreadable for source in sources),
    }
