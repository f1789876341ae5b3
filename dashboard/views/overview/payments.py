"""Today's money, and how the period's payouts went."""

import time
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from decimal import Decimal
from functools import partial
from math import ceil
from typing import Any

from django.core.cache import cache
from django.db.models import Count, F, Q, QuerySet, Sum
from django.utils import timezone

from dashboard import badges
from dashboard.explaining.reasons import reason_words
from dashboard.links import rows_url
from dashboard.views.overview.charts import Figure, ranked
from ingest.models.payments import Movement, Payment
from ingest.models.sources import Source
from ingest.rules.facts import PAID, Direction, Kind, State
from ingest.rules.lifecycle import ZERO, MovementKind
from ingest.rules.masking import mask_text

MOST_REASONS = 5
TIMED = 1000  # The time to settle is that of the latest payouts.
SLOW = 0.05  # Seconds.
KEPT_FOR = 100  # Times what it cost.


@dataclass(frozen=True)
class Amount:
    value: Decimal
    url: str


@dataclass(frozen=True)
class Money:
    """net = came_in - went_out + came_back - fees."""

    currency: str
    came_in: Amount
    went_out: Amount
    came_back: Amount  # Returns and reversals, in either direction.
    fees: Amount
    net: Amount


@dataclass(frozen=True)
class Payouts:
    total: Figure
    states: list[tuple[Figure, str]]
    reasons: list[tuple[Figure, str]]
    paid_url: str
    timed: int
    median: timedelta | None
    slow: timedelta | None  # 95 in 100 were no slower.


def money_today(sources: Sequence[Source], now: datetime) -> list[Money]:
    """Since the reader's midnight. A source's own currency shows even if none of it has moved."""
    midnight = timezone.localtime(now).replace(hour=0, minute=0, second=0, microsecond=0)
    settled, back = Q(kind=MovementKind.SETTLEMENT), Q(kind__in=[MovementKind.RETURN, MovementKind.REVERSAL])
    movements = Movement.objects.filter(at__gte=midnight, at__lt=midnight + timedelta(days=1))
    sums = movements.values_list("currency").annotate(
        came_in=Sum("amount", filter=settled & Q(direction=Direction.IN), default=ZERO),
        went_out=Sum("amount", filter=settled & Q(direction=Direction.OUT), default=ZERO),
        came_back=Sum(F("net") + F("fee"), filter=back, default=ZERO),
        fees=Sum("fee"),
        balance=Sum("net"),
    )
    found = {source.rules.currency: [ZERO] * 5 for source in sources}
    found |= {currency: values for currency, *values in _rationed(f"money:{midnight.isoformat()}", sums)}
    filters = [
        {"movement": "settlement", "direction": "in"},
        {"movement": "settlement", "direction": "out"},
        {"movement": "back"},
        {"movement": "settlement"},
        {},
    ]
    return [
        Money(
            currency,
            *(
                Amount(value, rows_url("payments", currency=currency, moved_after=midnight, **only))
                for value, only in zip(values, filters, strict=True)
            ),
        )
        for currency, values in sorted(found.items())
    ]


def payouts(start: datetime) -> Payouts:
    begun = Payment.objects.filter(kind=Kind.PAYOUT, started_at__gte=start)
    url = partial(rows_url, "payments", kind=Kind.PAYOUT, from_time=start)
    counts = dict(_rationed(f"states:{start.isoformat()}", begun.values_list("state").annotate(Count("pk"))))
    states = [
        Figure(badges.word(state), count, url(state=state), badges.tone_of(state))
        for state, count in sorted(counts.items(), key=lambda pair: (-pair[1], pair[0]))
    ]
    rejected = begun.filter(state=State.FAILED).exclude(reason="").values_list("reason").annotate(count=Count("pk"))
    reasons = [
        # A reason in free text may be personal, and then stays out of the address.
        Figure(
            reason_words(reason), count, url(state=State.FAILED, reason=mask_text(reason) == reason and reason), "bad"
        )
        for reason, count in _rationed(
            f"reasons:{start.isoformat()}", rejected.order_by("-count", "reason")[:MOST_REASONS]
        )
    ]
    # A payout whose first event was its last took no time that we could see.
    latest = begun.filter(state__in=PAID).order_by("-started_at")[:TIMED].values_list("started_at", "settled_at")
    times = sorted(settled - started for started, settled in latest if settled and settled > started)
    median, slow = (times[ceil(len(times) * share) - 1] if times else None for share in (0.5, 0.95))
    total = Figure("", sum(counts.values()), url())
    return Payouts(total, ranked(states), ranked(reasons), url(state="paid"), len(times), median, slow)


def _rationed(key: str, query: QuerySet[Any, Any]) -> list[Any]:
    """A busy day's sums are kept for a while, so that open overviews take about 1% of a database connection."""
    if (rows := cache.get(f"overview:{key}")) is None:
        started = time.monotonic()
        rows = list(query)
        if (cost := time.monotonic() - started) > SLOW:
            cache.set(f"overview:{key}", rows, cost * KEPT_FOR)
    return list(rows)
