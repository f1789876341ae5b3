"""The journal in words."""

from typing import Any

from django.utils.translation import gettext_lazy as _
from django.utils.translation import pgettext_lazy

from dashboard.common import badges
from ingest.rules.changes import ChangeType
from ingest.rules.origins import OF_DELIVERIES, Origin

TYPES: dict[str, tuple[Any, str]] = {
    ChangeType.PENDING: (_("Pending"), "info"),
    ChangeType.SETTLED: (_("Settled"), "ok"),
    ChangeType.FAILED: (_("Failed"), "bad"),
    ChangeType.RETURNED: (_("Returned"), "warn"),
    ChangeType.REVERSED: (_("Reversed"), "bad"),
    ChangeType.DISPUTED: (_("Dispute"), "warn"),
    ChangeType.CONFLICTED: (_("Conflict"), "bad"),
    ChangeType.CORRECTED: (_("Correction"), "info"),
}
TYPE_WORDS = {str(type): word for type, (word, _tone) in TYPES.items()}
ORIGINS = {
    **dict(badges.choices(OF_DELIVERIES)),
    Origin.REBUILD.value: pgettext_lazy("origin", "Rebuild"),
    Origin.MIGRATION.value: _("Upgrade"),
}
FIGURES = {
    "net": _("Net"),
    "gross_in": _("Gross in"),
    "gross_out": _("Gross out"),
    "fees": _("Fees"),
    "returns": _("Returns"),
    "blocked": _("Blocked"),
    "released": _("Released"),
    "came_in": _("Money in"),
    "went_out": _("Money out"),
    "came_back": _("Returns and reversals"),
}


def type_badge(type: str) -> str:
    word, tone = TYPES[type]
    return badges.badge(type, str(word), tone)
