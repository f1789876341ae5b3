"""Checks that the journal adds up to the payments, from the rows themselves and not from any tally."""

from dataclasses import dataclass
from datetime import datetime, timedelta
from decimal import Decimal

from django.db import connection, transaction
from django.db.models import QuerySet

from ingest.models.changes import BookCheck
from ingest.models.payments import Payment
from ingest.models.sources import Source
from ingest.rules.facts import MIRRORS

BATCH = 5000  # Payments.
EVERY = timedelta(days=1)
MOST_KEPT = 1000  # Of the payments that disagree, for attention items.

# The ORM has no full join. One statement sees both tables as of one moment, while deliveries keep arriving.
_DISAGREEMENTS = """
WITH chosen AS MATERIALIZED (
    SELECT * FROM ingest_payment WHERE id = ANY(%(ids)s) AND merged_into_id IS NULL
    UNION ALL SELECT * FROM ingest_payment WHERE merged_into_id = ANY(%(ids)s)
), posted AS (
    SELECT coalesce(payment.merged_into_id, payment.id) AS id, change.currency,
           coalesce(change.external_id, '') AS external_id, sum(change.net) AS net, sum(change.blocked) AS blocked
    FROM chosen AS payment
    CROSS JOIN LATERAL (SELECT * FROM ingest_change WHERE payment_id = payment.id OFFSET 0) AS change
    GROUP BY 1, 2, 3
), held AS (
    SELECT id, currency, coalesce(external_id, '') AS external_id, net, blocked
    FROM chosen WHERE standing AND kind <> ALL(%(mirrors)s)
), compared AS (
    SELECT id, nullif(external_id, '') AS external_id, currency,
           coalesce(posted.net, 0) AS posted_net, coalesce(posted.blocked, 0) AS posted_blocked,
           CASE WHEN held.id IS NOT NULL THEN held.net
                -- What was posted before a net became unknown stands, in its own currency.
                WHEN (id, external_id) NOT IN (SELECT id, external_id FROM held WHERE net IS NULL) THEN 0 END AS net,
           CASE WHEN held.id IS NULL THEN 0 ELSE held.blocked END AS blocked
    FROM posted FULL JOIN held USING (id, currency, external_id)
)
SELECT * FROM compared WHERE posted_net <> net OR posted_blocked <> blocked ORDER BY id, currency, external_id
"""


@dataclass(frozen=True)
class Disagreement:
    payment_id: int
    external_id: str | None
    currency: str
    posted_net: Decimal
    posted_blocked: Decimal
    net: Decimal | None  # The payment's under this external_id and currency; None if it is unknown.
    blocked: Decimal | None


def disagreements(source: Source | None = None) -> list[Disagreement]:
    """Batches need no common snapshot, since each payment must agree with its changes at every commit."""
    found, after = [], 0
    while ids := _next_ids(after, source):
        found += _among(ids)
        after = ids[-1]
    return found


@transaction.atomic
def check_daily(now: datetime) -> bool:
    """The next batch of today's check, if one is due. Payments that disagreed are checked again at every step."""
    BookCheck.objects.get_or_create(pk=1)
    if not (check := BookCheck.objects.select_for_update(skip_locked=True).first()):
        return False
    is_due = not check.finished_at or check.finished_at <= now - EVERY
    ids = _next_ids(check.after_id) if is_due else []
    check.payment_ids = sorted({one.payment_id for one in _among([*check.payment_ids, *ids])})[:MOST_KEPT]
    if is_due:
        check.after_id, check.finished_at = (ids[-1], check.finished_at) if ids else (0, now)
    check.save()
    return bool(ids)


def disagreeing(now: datetime) -> QuerySet[Payment]:
    """The payments that disagreed with their changes at the last daily check."""
    ids = BookCheck.objects.values_list("payment_ids", flat=True).first()
    return Payment.with_merged.filter(pk__in=ids or [])


def _next_ids(after: int, source: Source | None = None) -> list[int]:
    payments = Payment.with_merged.filter(source=source) if source else Payment.with_merged.all()
    return list(payments.filter(pk__gt=after).order_by("pk").values_list("pk", flat=True)[:BATCH])


def _among(ids: list[int]) -> list[Disagreement]:
    with connection.cursor() as cursor:
        cursor.execute(_DISAGREEMENTS, {"ids": ids, "mirrors": [kind.value for kind in MIRRORS]})
        return [Disagreement(*row) for row in cursor.fetchall()]
