"""Which runs start next. Times here are PostgreSQL's, the one clock that all workers share."""

from collections import Counter
from collections.abc import Mapping, Sequence
from datetime import timedelta

from ingest.actions.runs.loading import Claim, load
from ingest.models.prepared import Prepared
from ingest.rules.handling import Subject

LEASE = timedelta(seconds=30)
MOST_ROUNDS = 20  # Of one claim, when it finds runs to hold in place of runs to start.

_OURS = """paused_at IS NULL AND retired_at IS NULL
    AND (name = ANY($1) OR id = ANY(ARRAY(SELECT handler_id FROM ingest_destination)))"""

# A pending run counts as due whatever its `due_at`, which comes from the clock of the worker that made it.
_DUE = "(status || '' = 'pending' OR status || '' = 'retrying' AND due_at <= now())"

# A run's payment as it is now. An event is moved when payments merge; a change stays on its row.
_PAYMENT = """CASE WHEN change_id IS NULL THEN (SELECT payment_id FROM ingest_event WHERE id = event_id) ELSE (
    SELECT coalesce((SELECT merged_into_id FROM ingest_payment WHERE id = payment_id), payment_id)
    FROM ingest_change WHERE id = change_id
) END AS payment_id"""

# The runs that share a handler, a payment and a subject with the run `chosen`. `place` is their order.
_QUEUE = """
SELECT event.id AS place, run.*
FROM (SELECT id FROM ingest_event WHERE payment_id = chosen.payment_id AND chosen.change_id IS NULL OFFSET 0) AS event,
     LATERAL (
        SELECT id, status, due_at FROM ingest_run WHERE event_id = event.id AND handler_id + 0 = chosen.handler_id
        OFFSET 0
     ) AS run
UNION ALL
SELECT change.id, run.*
FROM (
    SELECT id FROM ingest_change WHERE chosen.change_id IS NOT NULL AND payment_id = ANY(
        chosen.payment_id || ARRAY(SELECT id FROM ingest_payment WHERE merged_into_id = chosen.payment_id)
    ) OFFSET 0
) AS change, LATERAL (
    SELECT id, status, due_at FROM ingest_run WHERE change_id = change.id AND handler_id + 0 = chosen.handler_id
    OFFSET 0
) AS run"""

# `status || ''`, `+ 0`, OFFSET 0 and each ORDER BY leave the planner one index to choose, so that a claim reads the
# same few pages whatever the backlog.
CLAIM = Prepared(
    "claim_runs",
    # Our handlers; the handler of each busy process; most processes for each, and in all; the lease; batch sizes.
    ["text[]", "bigint[]", "int", "int", "interval", "bigint[]", "int[]"],
    f"""
WITH handler AS MATERIALIZED (
    SELECT id, ordered, rate, turn, going, size,
           least(least($3 - going, $4) * size, floor(extract(epoch FROM now() - turn) * rate) + 1)::int AS room
    FROM ingest_handler, LATERAL (
        -- A rate makes up for the moment between two claims, and saves up no more than that.
        SELECT CASE WHEN held_until > now() - interval '0.1 s' THEN held_until ELSE now() END AS turn,
               cardinality(array_positions($2, id)) AS going, coalesce($7[array_position($6, id)], 1) AS size
    ) AS worked_out
    WHERE {_OURS} AND turn <= now() AND going < $3
), running AS MATERIALIZED (
    SELECT handler_id, {_PAYMENT} FROM ingest_run WHERE status = 'running' ORDER BY due_at
), candidate AS (
    SELECT handler.id AS handler_id, handler.ordered, next.*, (next.place - 1) / size + going AS process
    FROM handler, LATERAL (
        SELECT *, row_number() OVER (ORDER BY rerun, due_at, id) AS place FROM (
            SELECT DISTINCT ON (coalesce(payment_id, -id)) due.*
            FROM (VALUES (false), (true)) AS lane(rerun), LATERAL (
                SELECT * FROM (
                    SELECT id, rerun, due_at, change_id, {_PAYMENT}
                    FROM ingest_run
                    WHERE handler_id = handler.id AND rerun = lane.rerun
                      AND status IN ('pending', 'retrying') AND due_at <= now()
                    ORDER BY due_at, id OFFSET 0
                ) AS run
                WHERE NOT coalesce(payment_id = ANY(ARRAY(
                    SELECT payment_id FROM running WHERE handler_id = handler.id
                )), false)
                LIMIT handler.room + 2 * least(handler.room, $3)
            ) AS due
            ORDER BY coalesce(payment_id, -id), rerun, due_at, id
        ) AS one_a_payment
    ) AS next
    WHERE next.place <= handler.room
), chosen AS MATERIALIZED (
    -- Each free process goes to the handler that has the fewest, and live runs go before reruns.
    SELECT * FROM (
        SELECT *, dense_rank() OVER (ORDER BY all_reruns, process, first_due, handler_id) AS batch FROM (
            SELECT *, bool_and(rerun) OVER batch AS all_reruns, min(due_at) OVER batch AS first_due
            FROM candidate WINDOW batch AS (PARTITION BY handler_id, process)
        ) AS batched
    ) AS ranked
    WHERE batch <= $4
), oldest AS MATERIALIZED (
    -- The payment's oldest due run takes the turn, even a rerun that a live run is waiting behind.
    -- For an ordered handler so does an older one whose retry is not due, and then nothing starts.
    SELECT coalesce(first.id, chosen.id) AS id, first.waits FROM chosen LEFT JOIN LATERAL (
        SELECT id, NOT {_DUE} AS waits FROM ({_QUEUE}) AS queue
        WHERE {_DUE} OR chosen.ordered AND status = 'retrying' ORDER BY place LIMIT 1
    ) AS first ON true
), locked AS MATERIALIZED (
    SELECT id, change_id, attempts, status, due_at, started_at FROM ingest_run
    WHERE id = ANY(ARRAY(SELECT id FROM oldest)) AND {_DUE}
    FOR NO KEY UPDATE SKIP LOCKED
), claimed AS (
    UPDATE ingest_run
    SET status = 'running', attempts = attempts + 1, started_at = now(), due_at = now() + $5, held = NULL
    WHERE id = ANY(ARRAY(SELECT id FROM locked))
    RETURNING handler_id
), paced AS (
    UPDATE ingest_handler SET held_until = greatest(held_until, turn + make_interval(secs => started / handler.rate))
    FROM handler, LATERAL (SELECT count(*) AS started FROM claimed WHERE handler_id = handler.id) AS counted
    WHERE ingest_handler.id = handler.id AND handler.rate IS NOT NULL AND started > 0
)
SELECT CASE WHEN change_id IS NULL THEN 'events' ELSE 'changes' END, id, attempts + 1, json_build_object(
    'run_id', id, 'status', status, 'due_at', due_at, 'started_at', started_at, 'claimed_at', now()
)::text FROM locked
UNION ALL SELECT 'waits', id, NULL, NULL FROM oldest WHERE waits
""",
    # Claims take turns, so that each sees the runs which the others started.
    first="SELECT pg_advisory_xact_lock(hashtextextended('recibo claim', 0));",
)

# Puts off the runs behind these retrying ones until the retry is due. That takes them out of every later claim's way,
# and they need no release: they fall due by themselves, and are put off again if the retry fails.
_HOLD = Prepared(
    "hold_runs",
    ["bigint[]"],
    f"""
WITH chosen AS MATERIALIZED (
    SELECT handler_id, due_at, coalesce(event_id, change_id) AS place, change_id, {_PAYMENT}
    FROM ingest_run WHERE id = ANY($1) AND status || '' = 'retrying'
    FOR SHARE SKIP LOCKED  -- Whoever brings it forward meanwhile waits, and then sees the runs that it holds.
), behind AS MATERIALIZED (
    SELECT locked.id, chosen.due_at FROM chosen, LATERAL ({_QUEUE}) AS queue, LATERAL (
        SELECT id FROM ingest_run
        WHERE id = queue.id AND status || '' IN ('pending', 'retrying') AND due_at + interval '0 s' < chosen.due_at
        FOR NO KEY UPDATE SKIP LOCKED
    ) AS locked
    WHERE queue.place > chosen.place AND queue.status IN ('pending', 'retrying')
)
UPDATE ingest_run SET held = true, due_at = behind.due_at FROM behind WHERE ingest_run.id = behind.id RETURNING 1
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


def claim(
    handlers: Sequence[str], going: Sequence[Claim], most_of_each: int, most: int, sizes: Mapping[int, int] = {}
) -> list[Claim]:
    """Start runs of these handlers and of the destinations for up to `most` processes, beside the attempts `going`.

    A process gets one run, or as many as `sizes` has for the handler's id.
    """
    claims: list[Claim] = []
    for _ in range(MOST_ROUNDS):
        started = [batch[0] for batch in in_batches(claims, sizes)]
        busy, free = [one.handler_id for one in (*going, *started)], most - len(started)
        rows = CLAIM(list(handlers), busy, most_of_each, free, LEASE, list(sizes), list(sizes.values()))
        for subject in Subject:
            claims += load(subject, {pk: (attempt, before) for kind, pk, attempt, before in rows if kind == subject})
        waiting = [pk for kind, pk, *_ in rows if kind == "waits"]
        if not waiting or not _HOLD(waiting):
            break
    return claims


def in_batches(claims: Sequence[Claim], sizes: Mapping[int, int]) -> list[list[Claim]]:
    """The claims for each process. Every handler's first batch comes before any second one."""
    batches: dict[tuple[int, int], list[Claim]] = {}
    counts = Counter[int]()
    for one in claims:
        batches.setdefault((counts[one.handler_id] // sizes.get(one.handler_id, 1), one.handler_id), []).append(one)
        counts[one.handler_id] += 1
    return [batches[key] for key in sorted(batches)]


def due_within(handlers: Sequence[str], wait: timedelta) -> bool:
    return bool(_DUE_SOON(list(handlers), wait))
