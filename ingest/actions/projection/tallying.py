"""Keeps the tallies equal to the payments and movements, in the transaction that changes those."""

from collections.abc import Collection, Iterator
from contextlib import contextmanager

from django.db import connection

from ingest.models.payments import BANDS
from ingest.rules.facts import PAID

# SQL, because it runs twice in every batch of the inbox and no row has to leave the database.
_ADD = """
WITH money AS (
    INSERT INTO ingest_moneytally AS stored (quarter, source_id, currency, kind, direction, movements, amount, fee, net)
    SELECT date_bin('15 minutes', at, 'epoch'), source_id, currency, kind, direction,
           %(sign)s * count(*), %(sign)s * sum(amount), %(sign)s * sum(fee), %(sign)s * sum(net)
    FROM ingest_movement WHERE payment_id = ANY(%(ids)s) GROUP BY 1, 2, 3, 4, 5
    ON CONFLICT (quarter, source_id, currency, kind, direction) DO UPDATE SET
        movements = stored.movements + excluded.movements, amount = stored.amount + excluded.amount,
        fee = stored.fee + excluded.fee, net = stored.net + excluded.net
)
INSERT INTO ingest_payouttally AS stored (hour, source_id, state, band, reason, payouts)
SELECT date_bin('1 hour', started_at, 'epoch'), source_id, state,
       CASE WHEN state = ANY(%(paid)s) AND settled_at IS NOT NULL
            THEN width_bucket(settled_at - started_at, %(bands)s::interval[]) ELSE 0 END,
       CASE WHEN state = 'failed' THEN reason ELSE '' END, %(sign)s * count(*)
FROM ingest_payment WHERE id = ANY(%(ids)s) AND standing AND kind = 'payout' GROUP BY 1, 2, 3, 4, 5
ON CONFLICT (hour, source_id, state, band, md5(reason)) DO UPDATE SET payouts = stored.payouts + excluded.payouts
"""


@contextmanager
def tallied(before: Collection[int], after: Collection[int]) -> Iterator[None]:
    """Around a change to payments, by their source's one writer."""
    add(before, -1)
    yield
    add(after)


def add(payment_ids: Collection[int], sign: int = 1) -> None:
    if payment_ids:
        ids = "{" + ",".join(map(str, payment_ids)) + "}"
        with connection.cursor() as cursor:
            cursor.execute(_ADD, {"ids": ids, "sign": sign, "paid": [state.value for state in PAID], "bands": BANDS})
