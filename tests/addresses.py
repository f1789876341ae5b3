"""Every list, filter, search and trace, as addresses. The benchmark times them, and the tests check their plans."""

import re
from datetime import timedelta
from urllib.parse import urlencode

from django.utils import timezone

from dashboard.common import paging
from dashboard.common.lists import PAGE_SIZE
from ingest.actions import feed
from ingest.models.changes import Change
from ingest.models.deliveries import Delivery
from ingest.models.events import Event
from ingest.models.payments import Payment
from ingest.models.runs import Run

# Words in braces are filled from one paid payment, another each time.
FILTERS = {
    "events": [
        *("sort=id", "sort=-id", "sort=received_at", "sort=external_id", "sort=-external_id"),
        *("type=pix.charge.paid", "type=pix.payout.held", "type=pix.refund.requested", "provider_status=returned"),
        *("status=pending", "status=failed", "status=done", "status=unreadable", "trouble=problem"),
        *("trouble=unknown_type", "source=pix", "source=quiet", "external_id={external_id}", "payment={payment}"),
        *("since={day}&until={day}", "until={day}", "source=pix&type=pix.payout.failed&until={day}"),
        *("type=pix.charge.paid&provider_status=confirmed", "source=former", "source=former&type=pix.charge.paid"),
        *("source=pix&problem=amount", "type_key=0", "status=failed&type=pix.charge.paid"),
    ],
    "payments": [
        *("sort=id", "sort=amount", "sort=-amount", "sort=started_at", "source=pix", "source=quiet"),
        *("state=settled", "state=failed", "state=held", "state=open", "state=paid", "state=conflict"),
        *("kind=payout", "kind=card", "flag=paid_twice", "dispute=any", "dispute=undecided"),
        *("amount={amount}", "amount_min=4000", "amount_min=100&amount_max=200", "amount_min=1000000"),
        *("external_id={external_id}", "since={day}&until={day}", "state=failed&kind=payout&until={day}"),
        *("state=failed&kind=collection", "state=settled&kind=payout", "source=former", "source=former&state=settled"),
        *("amount_min=100&amount_max=104", "amount_min=100&amount_max=120", "currency=COP", "direction=in"),
        *("kind=payout&direction=in", "q={external_id}"),
        # As the overview links to them.
        *("moved_after={day}&moved_before={next_day}&movement=settlement&currency=BRL&direction=in",),
        *(f"kind=payout&from_time={{week}}&{one}" for one in ("settled_in=over-1d", "state=failed&reason=AC07")),
        *("kind=payout&from_time={week}&state=failed&reason_key=0",),
    ],
    "journal": [
        *("sort=id", "sort=-id", "sort=day", "source=pix", "source=quiet", "source=former", "type=payment.settled"),
        *("type=payment.corrected", "type=payment.reversed", "origin=hand", "late=yes", "figure=returns"),
        *("figure=blocked", "external_id={external_id}", "payment={payment}", "until={day}"),
        # As the statement and the overview link to them.
        *("source=pix&since={day}&until={day}&currency=BRL&figure=gross_in",),
        *("from_time={day}&to_time={next_day}&currency=BRL&figure=came_in",),
    ],
    "deliveries": [
        *("sort=id", "source=pix", "source=quiet", "verdict=verified", "verdict=mismatch", "verdict=stale"),
        *("refused=1", "doubtful=1", "recovered=1", "event={event}", "since={day}&until={day}"),
        *("source=former", "source=former&verdict=mismatch"),
    ],
    "runs": [
        *("status=failed", "status=succeeded", "status=pending", "handler=benchmark", "source=pix", "source=quiet"),
        *("external_id={external_id}", "handled=yes", "handled=no", "event={event}", "payment={payment}"),
        *("type=pix.payout.held", "since={day}&until={day}", "source=former", "handler=benchmark&source=pix-2"),
        *("handler=benchmark&status=failed", "handler=benchmark&cause=0", "reprocessing=1", "failed_in=1"),
    ],
}
LISTS = {"events": (Event, "received_at"), "payments": (Payment, "started_at")}
LISTS |= {"journal": (Change, "day"), "deliveries": (Delivery, "received_at"), "runs": (Run, "created_at")}
FEEDS = [
    *("after=0", "after={cursor}", "after={cursor}&source=pix", "source=quiet", "source=pix-2"),
    *("after={cursor}&source=former", "external_id={external_id}"),
]
SEARCHES = [
    *("{external_id}", "{external_id:.12}", "order-", "{end_to_end_id}", "{transaction_id}", "{event_id}"),
    *("{document}", "{name}", "silva", "conceicao ara", "{amount}", "{name} {amount}", "nobody at all"),
    *("maria paulo",),
]
SUMS = [
    *("/statement/", "/statement/?source=pix&since={week}", "/statement/?since={day}&until={day}", "/metrics"),
    *(f"/payments/totals/?{query}" for query in ("", "source=pix&state=paid", "kind=payout&since={week}")),
    *(f"/journal/totals/?{query}" for query in ("", "type=payment.settled&since={week}", "source=pix&figure=fees")),
]
ADDRESSES = [
    *SUMS,
    *("/", "/attention/", "/sources/", "/sources/1/", "/sources/3/", "/handlers/", "/runs/failures/", "/audit/"),
    *("/payments/{payment}/", "/journal/{change}/", "/events/{event}/", "/deliveries/{delivery}/", "/runs/{run}/"),
    *(f"/{name}/" for name in LISTS),
    *(f"/{name}/?cursor={{last_{name}}}" for name in LISTS),
    *(f"/{name}/?{query}" for name, queries in FILTERS.items() for query in queries),
    *(f"/api/v1/changes?{query}" for query in FEEDS),
    *(f"search {text}" for text in SEARCHES),
]
OF_PIX = [one for one in ADDRESSES if not re.search("source=(quiet|former|pix-2)|/sources/3/", one)]


def last_pages():
    cursors = {}
    for name, (model, time) in LISTS.items():
        before_them = model.objects.order_by(time, "id")[PAGE_SIZE]
        cursors[f"last_{name}"] = paging._encode(True, model._meta.get_field(time), before_them)
    return cursors


def words(dice):
    paid = Event.objects.filter(type="pix.payout.confirmed").order_by("id")
    event = paid.filter(id__gte=dice.randrange(paid.last().id)).first()
    change = Change.objects.filter(payment=event.payment_id).latest("id")
    return {
        "change": change.id,
        "cursor": feed.cursor_of(change),
        "payment": event.payment_id,
        "event": event.id,
        "delivery": event.delivery_id,
        "run": event.runs.get().id,
        "day": (event.received_at - timedelta(days=1)).date(),
        "next_day": event.received_at.date(),
        "week": timezone.localdate() - timedelta(days=7),
        "amount": f"{event.payment.amount:.2f}",
        "event_id": event.provider_event_id,
        "name": event.payload["counterparty_name"],
        "document": event.payload["recipient_document"],
        **{key: event.payload[key] for key in ("external_id", "end_to_end_id", "transaction_id")},
    }


def search_form(address):
    """The body to post to the search box, or None for an address to get."""
    return urlencode({"q": address.removeprefix("search ")}) if address.startswith("search ") else None
