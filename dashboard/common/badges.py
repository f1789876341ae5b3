"""The word and the colour of every state, status and verdict."""

from collections.abc import Iterable
from functools import lru_cache
from typing import Any

from django.utils.html import format_html
from django.utils.translation import gettext_lazy as _
from django.utils.translation import pgettext_lazy

BADGES: dict[str, tuple[Any, str]] = {
    # Payments
    "created": (_("Created"), "neutral"),
    "queued": (_("Queued"), "info"),
    "processing": (_("Processing"), "info"),
    "held": (_("Held"), "warn"),
    "settled": (_("Settled"), "ok"),
    "partially_returned": (_("Partially returned"), "warn"),
    "returned": (_("Returned"), "warn"),
    "failed": (_("Failed"), "bad"),
    "expired": (_("Expired"), "neutral"),
    "cancelled": (_("Cancelled"), "neutral"),
    "conflict": (_("Conflict"), "bad"),
    "payout": (_("Payout"), "neutral"),
    "collection": (_("Collection"), "neutral"),
    "transfer": (_("Transfer"), "neutral"),
    "card": (_("Card"), "neutral"),
    "ledger": (_("Provider's ledger"), "neutral"),
    "in": (_("Incoming"), "neutral"),
    "out": (_("Outgoing"), "neutral"),
    "reversed": (_("Reversed"), "bad"),
    "clearing": (_("Not yet available"), "info"),
    "sandbox": (_("Test environment"), "warn"),
    "incomplete": (_("Incomplete"), "warn"),
    "unconfirmed": (_("Unconfirmed"), "warn"),
    "paid_twice": (_("Paid twice"), "bad"),
    "recorded_by_hand": (_("Recorded by hand"), "info"),
    # Movements, and the groups of them that the overview links to
    "settlement": (_("Settlement"), "neutral"),
    "reversal": (_("Reversal"), "neutral"),
    "return": (_("Return"), "neutral"),
    "block": (pgettext_lazy("movement", "Block"), "neutral"),
    "release": (pgettext_lazy("movement", "Release"), "neutral"),
    "back": (_("Returns and reversals"), "neutral"),
    "fee": (_("Fee"), "neutral"),
    "any": (_("Any"), "neutral"),
    # Disputes
    "open": (_("Open"), "warn"),
    "defended": (_("Defended"), "info"),
    "won": (_("Won"), "ok"),
    "lost": (_("Lost"), "bad"),
    "closed": (_("Closed"), "neutral"),
    # Deliveries
    "verified": (_("Verified"), "ok"),
    "stale": (_("Stale"), "warn"),
    "mismatch": (_("Mismatch"), "bad"),
    "missing": (_("Missing"), "bad"),
    "malformed": (_("Malformed"), "bad"),
    "unsigned": (_("Unsigned"), "bad"),
    "blocked": (pgettext_lazy("verdict", "Blocked"), "bad"),
    "error": (pgettext_lazy("verdict", "Not checked"), "bad"),
    # Origins
    "webhook": (_("Webhook"), "neutral"),
    "import": (pgettext_lazy("origin", "Imported"), "info"),
    "lookup": (pgettext_lazy("origin", "Looked up"), "info"),
    "hand": (_("Recorded by hand"), "info"),
    # Events and runs
    "pending": (_("Pending"), "info"),
    "done": (_("Done"), "ok"),
    "unreadable": (_("Unreadable"), "bad"),
    "running": (_("Running"), "info"),
    "retrying": (_("Retrying"), "warn"),
    "succeeded": (_("Succeeded"), "ok"),
    "superseded": (_("Superseded"), "neutral"),
    "paused": (_("Paused"), "warn"),
    "active": (_("Active"), "ok"),
    # Reconciliation
    "matched": (_("Matched"), "ok"),
    "unreferenced": (_("Unreferenced"), "warn"),
    "only_at_provider": (_("Only at the provider"), "warn"),
    "only_in_ledger": (_("Only in the ledger"), "warn"),
    "other_period": (_("Other period"), "bad"),
    "wrong_direction": (_("Wrong direction"), "bad"),
    "amount_differs": (_("Amount differs"), "bad"),
}


def word(code: str) -> str:
    return str(BADGES[code][0]) if code in BADGES else code


def tone_of(code: str) -> str:
    return BADGES[code][1] if code in BADGES else "neutral"


def choices(codes: Iterable[str]) -> list[tuple[str, Any]]:
    return [(str(code), BADGES[code][0] if code in BADGES else code) for code in codes]


def badge(code: str | None, label: str = "", tone: str = "") -> str:
    if not code:
        return ""
    return _badge(tone or tone_of(code), str(label) or word(code))


@lru_cache(1000, typed=True)
def _badge(tone: str, label: str) -> str:
    return format_html('<span class="badge {}">{}</span>', tone, label)
