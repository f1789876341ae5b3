"""How attempts end. Only the attempt that a run is on can end it, so a stale worker overwrites nothing."""

import json
import random
from collections.abc import Sequence
from dataclasses import dataclass
from http import HTTPStatus
from typing import Any

from django.conf import settings
from django.db import transaction
from django.db.models import F, Q
from django.db.models.functions import Now

from ingest.actions import audit
from ingest.actions.runs.claiming import LEASE
from ingest.actions.runs.loading import Claim
from ingest.actions.runs.retrying import recovered
from ingest.models.prepared import Prepared
from ingest.models.runs import Attempt, AttemptOutcome, Handler, Run, RunStatus
from ingest.rules.failures import backoff

LONGEST_ERROR = 2000
LONGEST_TRACEBACK = 20_000
MOST_INTERRUPTIONS = 5  # In a row. By then it is likely the run that takes its worker down.

_RECORD = Prepared(
    "record_attempts",
    ["json", "bigint[]"],
    """
WITH ended AS (
    UPDATE ingest_run AS run
    SET status = result.status, error = result.error, cause = result.cause,
        retries_used = run.retries_used + (
            result.status = 'retrying' AND result.outcome <> 'interrupted'
            AND run.attempts IS DISTINCT FROM run.early_attempt
        )::int,
        due_at = now() + make_interval(secs => result.delay),
        finished_at = CASE WHEN result.status <> 'retrying' THEN now() END
    FROM json_to_recordset($1) AS result(
        run_id bigint, attempt int, status text, delay float, hold float,
        outcome text, error text, cause text, traceback text, http_status int, answer text
    )
    WHERE run.id = ANY($2) AND run.id = result.run_id AND run.attempts = result.attempt AND run.status || '' = 'running'
    RETURNING run.handler_id, run.started_at, result.*
), held AS (
    UPDATE ingest_handler SET held_until = greatest(held_until, now() + make_interval(secs => longest))
    FROM (SELECT handler_id, max(hold) AS longest FROM ended WHERE hold > 0 GROUP BY handler_id) AS holds
    WHERE id = handler_id
)
INSERT INTO ingest_attempt (run_id, number, outcome, started_at, finished_at, error, traceback, http_status, answer)
SELECT run_id, attempt, outcome, coalesce(started_at, now()), now(), error, traceback, http_status, answer FROM ended
RETURNING run_id
""",
)

# The attempt's number is given again, so the time of the claim tells it from the next.
_PUT_BACK = Prepared(
    "put_runs_back",
    ["json", "bigint[]"],
    """
UPDATE ingest_run AS run
SET status = before.status, attempts = attempts - 1, due_at = before.due_at, started_at = before.started_at
FROM json_to_recordset($1) AS before(
    run_id bigint, status text, due_at timestamptz, started_at timestamptz, claimed_at timestamptz
)
WHERE run.id = ANY($2) AND run.id = before.run_id AND run.started_at = claimed_at AND run.status || '' = 'running'
RETURNING 1
""",
)


@dataclass(frozen=True)
class Result:
    outcome: AttemptOutcome
    error: str = ""
    cause: str = ""  # By default the error.
    traceback: str = ""
    http_status: int | None = None
    answer: str = ""
    retry_after: float = 0  # Seconds before this run is tried again.
    hold: float = 0  # Seconds before any run of its handler starts.


STOPPED = Result(AttemptOutcome.INTERRUPTED, "Interrupted: its worker was stopped")
LOST = Result(AttemptOutcome.INTERRUPTED, "Interrupted: its worker was killed or cut off")
UNBEGUN = Result(AttemptOutcome.INTERRUPTED, "Interrupted: its process had died before the handler was called")


def record(results: Sequence[tuple[Claim, Result]]) -> None:
    _write([_row(claim.run_id, claim.attempt, result, _delay(claim, result)) for claim, result in results])
    _record_destination_health([(claim, result) for claim, result in results if claim.encrypted_url])


def put_back(claims: Sequence[Claim]) -> None:
    """Undo the claims of runs that no process began. They keep their place, and show no attempt."""
    if claims:
        _PUT_BACK(f"[{','.join(claim.before for claim in claims)}]", [claim.run_id for claim in claims])


def renew(claims: Sequence[Claim]) -> set[int]:
    """Extend the leases, and give the ids of the runs that are still ours."""
    if not claims:
        return set()
    numbers = {claim.attempt for claim in claims}
    each = (Q(attempts=n, id__any=[claim.run_id for claim in claims if claim.attempt == n]) for n in numbers)
    ours = Run.objects.filter(Q(*each, _connector=Q.OR), status=RunStatus.RUNNING)
    ours.update(due_at=Now() + LEASE)
    return set(ours.values_list("pk", flat=True))


def resume_lost() -> None:
    """Put back the runs whose leases have ended. The lease enforcer has killed their processes by now."""
    lost = Run.objects.filter(status=RunStatus.RUNNING, due_at__lt=Now()).order_by("due_at")
    rows = []
    for run_id, attempt in lost.values_list("pk", "attempts"):
        lately = Attempt.objects.filter(run_id=run_id, number__gt=F("run__attempts") - MOST_INTERRUPTIONS)
        hopeless = lately.filter(error=LOST.error).count() + 1 >= MOST_INTERRUPTIONS
        rows.append(_row(run_id, attempt, LOST, None if hopeless else 0))
    _write(rows)


def _record_destination_health(forwards: Sequence[tuple[Claim, Result]]) -> None:
    """While a destination answers well, this costs no query."""
    ends = [(claim, result.outcome) for claim, result in forwards if result.outcome != AttemptOutcome.INTERRUPTED]
    for handler_id in {
        claim.handler_id for claim, outcome in ends if claim.failing and outcome == AttemptOutcome.SUCCEEDED
    }:
        recovered(handler_id)
    if failing := {claim.handler_id for claim, outcome in ends if outcome != AttemptOutcome.SUCCEEDED}:
        Handler.objects.filter(pk__in=failing, failing_since=None).update(failing_since=Now())
    for handler_id in {claim.handler_id for claim, result in forwards if result.http_status == HTTPStatus.GONE}:
        with transaction.atomic():
            if Handler.objects.filter(pk=handler_id, paused_at=None).update(paused_at=Now(), gone=True):
                audit.record(audit.Actor.system(), "handler.pause", Handler.objects.get(pk=handler_id), "HTTP 410 Gone")


def _delay(claim: Claim, result: Result) -> float | None:
    """Seconds until the next attempt, if there is to be one."""
    if result.outcome == AttemptOutcome.INTERRUPTED:
        return result.retry_after
    if result.outcome in (AttemptOutcome.SUCCEEDED, AttemptOutcome.PERMANENT) or claim.retries_used >= claim.retries:
        return None
    return max(backoff(claim.retries_used, random.random()) * settings.RECIBO_TIME_SCALE, result.retry_after)


def _row(run_id: int, attempt: int, result: Result, delay: float | None) -> dict[str, Any]:
    ending = RunStatus.SUCCEEDED if result.outcome == AttemptOutcome.SUCCEEDED else RunStatus.FAILED
    return {
        "run_id": run_id,
        "attempt": attempt,
        "status": ending if delay is None else RunStatus.RETRYING,
        "delay": delay,
        "hold": result.hold,
        "outcome": result.outcome,
        "error": shortened(result.error, LONGEST_ERROR),
        "cause": shortened(result.cause or result.error, 200),
        "traceback": shortened(result.traceback, LONGEST_TRACEBACK),
        "http_status": result.http_status,
        "answer": shortened(result.answer, LONGEST_ERROR),
    }


def shortened(text: str, longest: int) -> str:
    text = text.replace("\0", "\\x00").encode(errors="backslashreplace").decode()
    return text if len(text) <= longest else f"{text[: longest // 2]}…{text[-(longest // 2 - 1) :]}"


def _write(rows: Sequence[dict[str, Any]]) -> None:
    if rows:
        _RECORD(json.dumps(rows), [row["run_id"] for row in rows])
