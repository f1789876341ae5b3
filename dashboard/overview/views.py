"""The state of the whole installation at a glance. Every figure links to its rows."""

from datetime import datetime
from typing import Any

from django.db.models import Count
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.utils import timezone

from dashboard.attention.text import TONES
from dashboard.common import formats
from dashboard.common.access import Permission, requires
from dashboard.common.htmx import is_htmx
from dashboard.common.links import rows_url
from dashboard.overview import payments, traffic
from dashboard.overview.periods import PERIODS
from ingest.actions import backlog, failures
from ingest.actions.attention.kinds import KINDS
from ingest.models.attention import Concern, Item
from ingest.models.sources import Source
from ingest.models.workers import Worker

MOST_KINDS = 5
MOST_GROUPS = 3


@requires(Permission.READ)
def overview(request: HttpRequest) -> HttpResponse:
    now, sources = timezone.now(), list(Source.objects.order_by("name"))
    period = PERIODS.get(request.GET.get("period", ""), PERIODS["24h"])
    context: dict[str, Any] = {"period": period, "periods": PERIODS, "sources": sources, **_work(now)}
    if sources:
        edges = period.edges(now)
        context |= {
            "attention": _attention(now),
            "traffic": traffic.measure(sources, period, edges, now),
            "uncounted": max(context["backlog"].unread - traffic.MOST_UNREAD, 0),
            "money": payments.money_today(sources, now),
            "zone": formats.zone(now),
            "payouts": payments.payouts(edges[0]),
        }
    return render(request, "overview/_figures.html" if is_htmx(request) else "overview/page.html", context)


def _attention(now: datetime) -> dict[str, Any]:
    counts = dict(Item.objects.waiting(now).values_list("kind").annotate(Count("pk")))
    present = [kind for kind in Concern if kind in counts]
    kinds = [
        {
            "title": KINDS[kind].title,
            "tone": TONES[kind],
            "count": counts[kind],
            "url": rows_url("attention", kind=kind),
        }
        for kind in present[:MOST_KINDS]
    ]
    more = sum(counts[kind] for kind in present[MOST_KINDS:])
    return {"count": sum(counts.values()), "kinds": kinds, "more": more}


def _work(now: datetime) -> dict[str, Any]:
    groups = failures.groups()
    return {
        "workers": Worker.objects.alive(now).count(),
        "backlog": backlog.measure(now),
        "failed": sum(group.count for group in groups),
        "groups": [(group, rows_url("runs", **group.filters)) for group in groups[:MOST_GROUPS]],
    }
