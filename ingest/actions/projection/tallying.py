"""Keeps the tallies equal to the payments and the journal, in the transaction that changes those.

It is SQL because it runs in every batch of the inbox, and no row has to leave the database.
"""

from collections.abc import Collection, Iterator
from contextlib import contextmanager
from typing import Any

from django.db import connection

from ingest.models.payments import BANDS
from ingest.models.tallies import DAY_ORIGIN
from ingest.rules.facts import PAID

_CHANGES = """
WITH chosen AS (
    SELECT source_id, at, day, happened_on, account, currency, type, origin, movement, direction,
           amount, fee, net, blocked
    FROM ingest_change WHERE id = ANY(%(ids)s)
), by_day AS (
    INSERT INTO ingest_changetally AS stored (
        day, source_id, happened_on, account, currency, type, origin, movement, direction, fee_sign, blocked_sign,
        changes, amount, fee, net, blocked
    )
    SELECT day, source_id, happened_on, account, currency, type, origin, movement, direction, sign(fee), sign(blocked),
           count(*), sum(amount), sum(fee), sum(net), sum(blocked)
    FROM chosen GROUP BY 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11
    ON CONFLICT (
        day, source_id, happened_on, md5(account), currency, type, origin, movement, direction, fee_sign, blocked_sign
    ) DO UPDATE SET
        changes = stored.changes + excluded.changes, amount = stored.amount + excluded.amount,
        fee = stored.fee + excluded.fee, net = stored.net + excluded.net, blocked = stored.blocked + excluded.blocked
)
INSERT INTO ingest_moneytally AS stored (quarter, source_id, currency, kind, direction, movements, amount, fee, net)
SELECT date_bin('15 minutes', at, 'epoch'), source_id, currency, movement, direction, count(*),
       sum(CASE movement WHEN 'block' THEN blocked WHEN 'release' THEN -blocked
           ELSE CASE WHEN (movement = 'settlement') = (direction = 'in') THEN amount ELSE -amount END END),
       sum(fee), sum(net)
FROM chosen WHERE movement IS NOT NULL GROUP BY 1, 2, 3, 4, 5
ON CONFLICT (quarter, source_id, currency, kind, direction) DO UPDATE SET
    movements = stored.movements + excluded.movements, amount = stored.amount + excluded.amount,
    fee = stored.fee + excluded.fee, net = stored.net + excluded.net
"""
_PAYMENTS = """
WITH chosen AS (
    SELECT source_id, started_at, settled_at, kind, direction, state, reason, currency, amount, fee, returned, net
    FROM ingest_payment WHERE id = ANY(%(ids)s) AND standing
), by_day AS (
    INSERT INTO ingest_paymenttally AS stored (
        day, source_id, kind, direction, state, currency, has_net, payments, amount, fee, returned, net
    )
    SELECT date_bin('1 day', started_at, %(origin)s), source_id, kind, direction, state, currency, net IS NOT NULL,
           %(sign)s * count(*), %(sign)s * coalesce(sum(amount), 0), %(sign)s * sum(fee), %(sign)s * sum(returned),
           %(sign)s * sum(net)
    FROM chosen GROUP BY 1, 2, 3, 4, 5, 6, 7
    ON CONFLICT (day, source_id, kind, direction, state, currency, has_net) DO UPDATE SET
        payments = stored.payments + excluded.payments, amount = stored.amount + excluded.amount,
        fee = stored.fee + excluded.fee, returned = stored.returned + excluded.returned, net = stored.net + excluded.net
)
INSERT INTO ingest_payouttally AS stored (hour, source_id, state, band, reason, payouts)
SELECT date_bin('1 hour', started_at, 'epoch'), source_id, state,
       CASE WHEN state = ANY(%(paid)s) AND settled_at IS NOT NULL
            THEN width_bucket(settled_at - started_at, %(bands)s::interval[]) ELSE 0 END,
       CASE WHEN state = 'failed' THEN reason ELSE '' END, %(sign)s * count(*)
FROM chosen WHERE kind = 'payout' GROUP BY 1, 2, 3, 4, 5
ON CONFLICT (hour, source_id, state, band, md5(reason)) DO UPDATE SET payouts = stored.payouts + excluded.payouts
"""


@contextmanager
def tallied(before: Collection[int], after: Collection[int]) -> Iterator[None]:
    """Around a change to payments, by their source's one writer."""
    add_payments(before, -1)
    yield
    add_payments(after)


def add_payments(payment_ids: Collection[int], sign: int = 1) -> None:
    _add(_PAYMENTS, payment_ids, sign=sign, paid=[state.value for state in PAID], bands=BANDS, origin=DAY_ORIGIN)


def add_changes(change_ids: Collection[int]) -> None:
    _add(_CHANGES, change_ids)


def _add(sql: str, ids: Collection[int], **more: Any) -> None:
    if ids:
        with connection.cursor() as cursor:
            cursor.execute(sql, {"ids": "{" + ",".join(map(str, ids)) + "}", **more})
