"""A delivery's exact bytes as a file, for its page and for the API."""

from django.http import HttpResponse

from ingest.actions import deliveries
from ingest.actions.audit import Actor
from ingest.models.deliveries import Delivery


def body_response(who: Actor, delivery: Delivery) -> HttpResponse:
    """Anyone may have written the body, so no browser is to open it, whatever it claims to be."""
    headers = {
        "Content-Type": "application/octet-stream",
        "Content-Disposition": f'attachment; filename="delivery-{delivery.pk}.bin"',
        "Content-Security-Policy": "default-src 'none'; sandbox",
        "X-Content-Type-Options": "nosniff",
        "Cache-Control": "no-store",
    }
    if delivery.erased_at and delivery.original:
        headers["X-Recibo-Erased"] = delivery.erased_at.isoformat(timespec="seconds")
        headers["X-Recibo-Original-SHA256"] = delivery.original["sha256"]
    return HttpResponse(deliveries.download(who, delivery), headers=headers)
