from typing import Any

from django import template

from dashboard.journal import text
from ingest.models.changes import Change
from ingest.models.payments import Payment, row_ids_of

MOST_SHOWN = 20

register = template.Library()
register.filter("change_badge", text.type_badge)


@register.filter
def origin(change: Change) -> Any:
    return text.ORIGINS[change.origin]


@register.inclusion_tag("journal/_payment_changes.html")
def payment_changes(payment: Payment) -> dict[str, Any]:
    """A payment's latest changes, oldest first, with their origin and runs."""
    changes = Change.objects.filter(payment__in=row_ids_of(payment.pk)).prefetch_related("runs__handler")
    latest = list(changes.order_by("-id")[: MOST_SHOWN + 1])
    return {"payment": payment, "changes": latest[:MOST_SHOWN][::-1], "has_more": len(latest) > MOST_SHOWN}
