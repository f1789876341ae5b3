"""Checks that the journal adds up to the payments, from the rows themselves and not from any tally."""

from collections.abc import Collection
from dataclasses import dataclass
from decimal import Decimal

from django.db import connection

from ingest.models.sources import Source
from ingest.rules.facts import MIRRORS

# The ORM has no full join. One statement sees both tables as of one moment, while deliveries keep arriving.
_DISAGREEMENTS = """
WITH chosen AS NOT MATERIALIZED (
    SELECT * FROM ingest_payment
    WHERE source_id = %(source)s AND (%(ids)s::bigint[] IS NULL OR id = ANY(%(ids)s) OR merged_into_id = ANY(%(ids)s))
), posted AS (
    SELECT coalesce(payment.merged_into_id, payment.id) AS id, change.currency,
           coalesce(change.external_id, '') AS external_id, sum(change.net) AS net, sum(change.blocked) AS blocked
    FROM chosen AS payment JOIN ingest_change AS change ON change.payment_id = payment.id GROUP BY 1, 2, 3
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


def disagreements(source: Source, payment_ids: Collection[int] | None = None) -> list[Disagreement]:
    ids = None if payment_ids is None else list(payment_ids)
    with connection.cursor() as cursor:
        cursor.execute(_DISAGREEMENTS, {"source": source.pk, "ids": ids, "mirrors": [kind.value for kind in MIRRORS]})
        return [Disagreement(*row) for row in cursor.fetchall()]
