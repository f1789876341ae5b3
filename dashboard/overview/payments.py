"""Today's money, and how the period's payouts went. Both come from tallies: the cost does not grow with the traffic."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from decimal import ROUND_DOWN, Decimal
from functools import partial
from itertools import accumulate

from django.db.models import Sum
from django.utils import timezone
from django.utils.translation import gettext as _

from dashboard.common import badges, formats
from dashboard.common.links import naming, rows_url
from dashboard.overview.charts import Figure, shares
from dashboard.payments.filters.figures import SPANS
from dashboard.payments.text.reasons import reason_words
from ingest.actions import figures
from ingest.models.payments import BANDS
from ingest.models.sources import Source
from ingest.models.tallies import PayoutTally
from ingest.rules.facts import Kind, State

MOST_REASONS = 5
FEWEST_BANDS = 5  # Empty ones are shown too.


@dataclass(frozen=True)
class Amount:
    value: Decimal
    currency: str
    url: str

    @property
    def parts(self) -> tuple[str, str]:
        """The text up to the cents, and the further digits. In one size of type, 2,444.145 would read as millions."""
        cents = formats.money(self.value.quantize(Decimal("0.01"), ROUND_DOWN), self.currency)
        exact = formats.money(self.value, self.currency)
        return (cents, exact.removeprefix(cents)) if exact.startswith(cents) else (exact, "")


@dataclass(frozen=True)
class Payouts:
    total: Figure
    states: list[tuple[Figure, str]]
    reasons: list[tuple[Figure, str]]
    times: list[tuple[Figure, str]]
    median: Figure | None  # The band of `times` that the median payout is in.


def money_today(sources: Sequence[Source], now: datetime) -> dict[str, dict[str, Amount]]:
    """By currency, in the reader's day. The currency of a source that reports payments shows even at zero."""
    start = timezone.localtime(now).replace(hour=0, minute=0, second=0, microsecond=0, fold=0)
    end = start + timedelta(days=1)
    found = figures.tallied(start, end, [source.rules.currency for source in sources if source.rules.types])
    url = partial(rows_url, "journal", from_time=start, to_time=end)
    return {
        currency: {name: Amount(value, currency, url(currency=currency, figure=name)) for name, value in sums.items()}
        for currency, sums in found.items()
    }


def payouts(start: datetime) -> Payouts:
    by_state, by_band, by_reason = Counter[str](), Counter[int](), Counter[str]()
    tallies = PayoutTally.objects.filter(hour__gte=start, payouts__gt=0).values_list("state", "band", "reason")
    for state, band, reason, count in tallies.annotate(Sum("payouts")).order_by("state", "reason"):
        by_state[state] += count
        by_band[band] += count
        by_reason[reason] += count
    del by_band[0], by_reason[""]

    url = partial(rows_url, "payments", kind=Kind.PAYOUT, from_time=start)
    states = [
        Figure(badges.word(state), count, url(state=state), badges.tone_of(state))
        for state, count in by_state.most_common()
    ]
    reasons = [
        Figure(reason_words(reason), count, url(state=State.FAILED, **naming("reason", reason)), "bad")
        for reason, count in by_reason.most_common(MOST_REASONS)
    ]
    bands = range(1, max(*by_band, FEWEST_BANDS) + 1) if by_band else ()
    times = [Figure(_span(band), by_band[band], url(settled_in=SPANS[band - 1]), "time") for band in bands]
    so_far = accumulate(figure.count for figure in times)
    median = next((figure for figure, count in zip(times, so_far, strict=True) if 2 * count >= by_band.total()), None)
    return Payouts(
        Figure("", by_state.total(), url()),
        shares(states, by_state.total()),
        shares(reasons, by_state[State.FAILED]),
        shares(times, by_band.total()),
        median,
    )


def _span(band: int) -> str:
    if band == len(BANDS):
        return _("%(least)s or more") % {"least": formats.duration(BANDS[-1])}
    ends = {"least": formats.duration(BANDS[band - 1]), "most": formats.duration(BANDS[band])}
    return (_("Under %(most)s") if band == 1 else _("%(least)s to %(most)s")) % ends
