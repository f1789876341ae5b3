"""What every page knows: the sidebar, and what its reader may do."""

from dataclasses import dataclass
from typing import Any

from django.conf import settings
from django.http import HttpRequest
from django.urls import reverse
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from dashboard.common import second_factor
from dashboard.common.access import Permission, allowed, may_open, signed_in
from ingest.models.attention import Item

# A heading, and its pages by URL name, which also names the icon.
SIDEBAR: list[tuple[Any, dict[str, Any]]] = [
    (
        "",
        {
            "overview": _("Overview"),
            "attention": _("Attention"),
            "payments": _("Payments"),
            "expectations": _("Expectations"),
        },
    ),
    (
        _("Finance"),
        {
            "reconciliations": _("Reconciliations"),
            "differences": _("Differences"),
            "statement": _("Statement"),
            "journal": _("Journal"),
        },
    ),
    (_("Webhooks"), {"events": _("Events"), "deliveries": _("Deliveries"), "sources": _("Sources")}),
    (
        _("Operations"),
        {
            "runs": _("Runs"),
            "reprocessings": _("Reprocessings"),
            "handlers": _("Handlers"),
            "destinations": _("Destinations"),
        },
    ),
    (_("Access"), {"audit": _("Audit"), "users": _("Users"), "tokens": _("API tokens"), "privacy": _("Privacy")}),
]


@dataclass(frozen=True)
class Link:
    name: str
    label: str
    url: str
    current: bool


def context(request: HttpRequest) -> dict[str, Any]:
    # Templates call these when they need them, so an error page touches no database.
    return {
        "demo": settings.RECIBO_DEMO,
        "can": lambda: {permission.value: allowed(request, permission) for permission in Permission},
        "lacks_second_factor": lambda: second_factor.is_missing(request, signed_in(request)),
        "waiting": lambda: Item.objects.waiting(timezone.now())[:100].count(),
        "sidebar": lambda: [(heading, links) for heading, pages in SIDEBAR if (links := _links(request, pages))],
    }


def _links(request: HttpRequest, pages: dict[str, Any]) -> list[Link]:
    links = []
    for name, label in pages.items():
        url = reverse(name)
        if may_open(request, url):
            links.append(Link(name, label, url, request.path == url if url == "/" else request.path.startswith(url)))
    return links
