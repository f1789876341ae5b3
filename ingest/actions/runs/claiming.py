"""Which runs start next. Times here are PostgreSQL's, the one clock that all workers share."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import timedelta
from decimal import Decimal
from typing import Any

from django.conf import settings

from ingest.models.prepared import Prepared
from ingest.rules import money
from ingest.rules.handling import Payment

LEASE = timedelta(seconds=30) * settings.RECIBO_TIME_SCALE

_OURS = """paused_at IS NULL AND retired_at IS NULL
    AND (name = ANY($1) OR id = ANY(ARRAY(SELECT handler_id FROM ingest_destination)))"""

# A pending run's `due_at` is from the clock of the worker that made it, so it has no say in the order.
_DUE = "(status || '' = 'pending' OR status || '' = 'retrying' AND due_at <= now())"

# `status || ''`, OFFSET 0 and each ORDER BY leave the planner one index to choose, so that a claim reads the
# same few pages whatever the backlog.
CLAIM = Prepared(
    "claim_runs",
    ["text[]", "bigint[]", "int", "int", "interval"],  # Our handlers, those we are running, most of each, most in all.
    f"""
WITH handler AS MATERIALIZED (
    SELECT id, rate, turn, going,
           least($3 - going, floor(extract(epoch FROM now() - turn) * rate) + 1)::int AS room
    FROM ingest_handler, LATERAL (
        -- A rate makes up for the moment between two claims, and saves up no more than that.
        SELECT CASE WHEN held_until > now() - interval '0.1 s' THEN held_until ELSE now() END AS turn,
               cardinality(array_positions($2, id)) AS going
    ) AS worked_out
    WHERE {_OURS} AND turn <= now() AND going < $3
), running AS MATERIALIZED (
    SELECT handler_id, (SELECT payment_id FROM ingest_event WHERE id = event_id)
    FROM ingest_run WHERE status = 'running' ORDER BY due_at
), chosen AS MATERIALIZED (
    SELECT handler.id AS handler_id, next.id, next.payment_id
    FROM handler, LATERAL (
        SELECT *, row_number() OVER (ORDER BY rerun, due_at, id) AS place FROM (
            SELECT DISTINCT ON (coalesce(payment_id, -id)) due.*
            FROM (VALUES (false), (true)) AS lane(rerun), LATERAL (
                SELECT * FROM (
                    SELECT id, rerun, due_at, (SELECT payment_id FROM ingest_event WHERE id = event_id)
                    FROM ingest_run
                    WHERE handler_id = handler.id AND rerun = lane.rerun
                      AND status IN ('pending', 'retrying') AND due_at <= now()
                    ORDER BY due_at, id OFFSET 0
                ) AS run
                WHERE NOT EXISTS (SELECT FROM running WHERE handler_id = handler.id AND payment_id = run.payment_id)
                LIMIT 3 * least(handler.room, $4)
            ) AS due
            ORDER BY coalesce(payment_id, -id), rerun, due_at, id
        ) AS one_a_payment
    ) AS next
    WHERE next.place <= handler.room
    ORDER BY next.rerun, next.place + handler.going, next.due_at LIMIT $4
), oldest AS MATERIALIZED (
    -- The payment's oldest due run takes the turn, even a rerun that a live run is waiting behind.
    SELECT coalesce((
        SELECT run.id
        FROM (SELECT id FROM ingest_event WHERE payment_id = chosen.payment_id OFFSET 0) AS event,
             LATERAL (SELECT id, handler_id, status, due_at FROM ingest_run WHERE event_id = event.id OFFSET 0) AS run
        WHERE run.handler_id = chosen.handler_id AND {_DUE}
        ORDER BY event.id LIMIT 1
    ), chosen.id) AS id FROM chosen
), claimed AS (
    UPDATE ingest_run SET status = 'running', attempts = attempts + 1, started_at = now(), due_at = now() + $5
    WHERE id = ANY(ARRAY(
        SELECT id FROM ingest_run
        WHERE id = ANY(ARRAY(SELECT id FROM oldest)) AND {_DUE}
        FOR NO KEY UPDATE SKIP LOCKED
    ))
    RETURNING id, handler_id, attempts
), paced AS (
    UPDATE ingest_handler SET held_until = greatest(held_until, turn + make_interval(secs => started / handler.rate))
    FROM handler, LATERAL (SELECT count(*) AS started FROM claimed WHERE handler_id = handler.id) AS counted
    WHERE ingest_handler.id = handler.id AND handler.rate IS NOT NULL AND started > 0
)
SELECT id, attempts FROM claimed
""",
    # Claims take turns, so that each sees the runs which the others started.
    first="SELECT pg_advisory_xact_lock(hashtextextended('recibo claim', 0));",
)

_LOAD = Prepared(
    "load_runs",
    ["bigint[]"],
    """
SELECT run.id, handler.id, handler.name, handler.retries, handler.timeout, run.retries_used,
       destination.url, array_remove(ARRAY[secret, CASE WHEN old_secret_until > now() THEN old_secret END], NULL),
       event.id, event.type, source.name, event.external_id, event.fingerprint::text, event.provider_event_id,
       event.movement_key::text, event.stored_facts::text, delivery.body,
       payment.id, source.name, payment.kind, payment.direction, payment.state, payment.dispute, payment.flags,
       payment.external_id, payment.end_to_end_id, payment.currency,
       payment.amount, payment.fee, payment.returned, payment.net
FROM (SELECT * FROM ingest_run WHERE id = ANY($1) OFFSET 0) AS run
JOIN ingest_handler AS handler ON handler.id = run.handler_id
LEFT JOIN ingest_destination AS destination ON destination.handler_id = handler.id
CROSS JOIN LATERAL (SELECT * FROM ingest_event WHERE id = run.event_id OFFSET 0) AS event
JOIN ingest_source AS source ON source.id = event.source_id
CROSS JOIN LATERAL (SELECT body FROM ingest_delivery WHERE id = event.delivery_id OFFSET 0) AS delivery
LEFT JOIN LATERAL (SELECT * FROM ingest_payment WHERE id = event.payment_id OFFSET 0) AS payment ON true
""",
)

_DUE_SOON = Prepared(
    "runs_due_soon",
    ["text[]", "interval"],
    f"""
SELECT true FROM ingest_handler AS handler, (VALUES (false), (true)) AS lane(rerun), LATERAL (
    SELECT due_at FROM ingest_run
    WHERE handler_id = handler.id AND rerun = lane.rerun AND status IN ('pending', 'retrying') ORDER BY due_at LIMIT 1
) AS next
WHERE {_OURS} AND greatest(due_at, held_until) <= now() + $2 LIMIT 1
""",
)


@dataclass(frozen=True)
class Claim:
    """One attempt, which has started in the record, with all that a child needs to make it."""

    attempt: int
    run_id: int
    handler_id: int
    handler: str
    retries: int
    timeout: float
    retries_used: int
    encrypted_url: str | None
    encrypted_secrets: list[str]
    event_id: int
    type: str
    source: str
    external_id: str | None
    fingerprint: str
    provider_event_id: str | None
    movement_key: str | None
    facts: str
    body: bytes
    payment: Payment | None


def claim(handlers: Sequence[str], going: Sequence[Claim], most_of_each: int, most: int) -> list[Claim]:
    """Start up to `most` runs of these handlers and of the destinations, beside those that we have `going`."""
    attempts = dict(CLAIM(list(handlers), [one.handler_id for one in going], most_of_each, most, LEASE))
    return [_claim(attempts[row[0]], row) for row in _LOAD(list(attempts))] if attempts else []


def due_within(handlers: Sequence[str], wait: timedelta) -> bool:
    return bool(_DUE_SOON(list(handlers), wait))


def _claim(attempt: int, row: Sequence[Any]) -> Claim:
    run, (payment_id, source, kind, direction, state, dispute, flags, *rest) = row[:17], row[17:]
    rest = [Decimal(money.plain(value)) if isinstance(value, Decimal) else value for value in rest]
    payment = payment_id and Payment(payment_id, source, kind, direction, state, dispute, tuple(flags), *rest)
    return Claim(attempt, *run, payment=payment)  # type: ignore[misc]
