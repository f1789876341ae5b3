"""What `recibo doctor` checks. Each check says what it found, or refuses with the trouble and its cure."""

import shutil
import statistics
from collections.abc import Callable
from contextlib import suppress
from datetime import datetime, timedelta
from pathlib import Path
from typing import Any

from django.conf import settings
from django.core.exceptions import ImproperlyConfigured
from django.db import connection
from django.db.migrations.loader import MigrationLoader
from redis import Redis, RedisError, ResponseError
from rq.suspension import is_suspended

from ingest.actions import backlog, secret_key
from ingest.actions.errors import ActionError
from ingest.models.deliveries import Delivery
from ingest.models.runs import Handler
from ingest.models.sources import Source
from ingest.models.workers import Worker
from ingest.providers import PROVIDERS
from ingest.rules.signatures import Verdict
from ingest.rules.verification import Verifier
from ingest.worker import jobs
from recibo.embedded.folder import DataFolder
from recibo.management import trials
from recibo.management.readiness import require_migrated, require_supported_server

CLOCK_TOLERANCE = 5  # Seconds between this machine and PostgreSQL's.
PROVIDER_TOLERANCE = 60  # Seconds between the providers' timestamps and ours.
LATEST_DELIVERIES = 100
LEAST_FREE = 2 << 30
OLDEST_REDIS = (6, 2)
JOBS_WAIT = "Payments and handlers go on, but long jobs wait: reprocessings, reconciliations, look-ups and the like."
SET_THE_CLOCK = "Keep the clock in time with NTP: `timedatectl set-ntp true`."


def database(now: datetime) -> str:
    require_supported_server()
    if _setting("transaction_read_only") == "on":
        raise ActionError("It is read-only, so no delivery can be stored. Point DATABASE_URL at the primary server.")
    for name in ("fsync", "synchronous_commit"):
        if _setting(name) == "off":
            raise ActionError(
                f"{name} is off, so a crash can lose acknowledged deliveries. Turn it on in postgresql.conf."
            )
    return f"PostgreSQL {_setting('server_version')}"


def migrations(now: datetime) -> str:
    require_migrated()
    loader = MigrationLoader(connection)
    if any(key not in loader.disk_migrations for key in loader.applied_migrations if key[0] == "ingest"):
        raise ActionError("A later version of Recibo has migrated the database. Upgrade Recibo on this machine.")
    return "up to date"


def key(now: datetime) -> str:
    secret_key.require_right_key()
    if len(settings.SECRET_KEY) < secret_key.SHORTEST:
        raise ActionError(f"It has fewer than {secret_key.SHORTEST} characters. Replace it with `recibo key rotate`.")
    return "it is the one that the secrets were encrypted with"


def providers(now: datetime) -> str:
    absent = Source.objects.exclude(provider__in=list(PROVIDERS))
    faults = [f"{source} answers 503, since {source.provider} is not installed. Install it." for source in absent]
    faults += [f"{origin} is left out ({why}). Mend or uninstall it." for origin, why in PROVIDERS.failures.items()]
    if faults:
        raise ActionError(" ".join(faults))
    return ", ".join(PROVIDERS)


def redis(now: datetime) -> str:
    try:
        with jobs.connect() as client:
            if unfit := _why_unfit(client):
                raise ActionError(f"{unfit} {JOBS_WAIT}")
            client.set("recibo:doctor", "", ex=1)  # A replica, or a full Redis, would still answer a ping.
    except ImproperlyConfigured as error:
        raise ActionError(str(error)) from None
    except RedisError as error:
        raise ActionError(
            f"It cannot be used ({str(error).rstrip('.')}). Check that it is running, and that REDIS_URL is right. "
            + JOBS_WAIT
        ) from None
    return "it takes writes"


def workers(now: datetime) -> str:
    alive = list(Worker.objects.alive(now))
    if not alive:
        raise ActionError("None is running, so deliveries are kept but not read. Start `recibo worker` or `recibo up`.")
    if cut_off := [str(worker) for worker in alive if not worker.reaches_redis]:
        raise ActionError(f"{', '.join(cut_off)} cannot reach Redis. Check REDIS_URL there.")
    if stalled := [str(worker) for worker in alive if not worker.runs_jobs(now)]:
        raise ActionError(f"RQ has run no job lately for {', '.join(stalled)}. Check Redis, and the log. {JOBS_WAIT}")
    loaded = {name for worker in alive for name in worker.handlers}
    registered = Handler.objects.filter(retired_at=None, destination=None).exclude(name__in=loaded)
    if lacking := ", ".join(registered.values_list("name", flat=True)):
        raise ActionError(
            f"None has these handlers, so their runs wait: {lacking}. "
            "Add their modules to RECIBO_HANDLERS, or retire them on the Handlers page."
        )
    oldest = backlog.measure(now).oldest_unread_at
    late = now - timedelta(minutes=settings.RECIBO_BACKLOG_MINUTES)
    if oldest and oldest < late and min(worker.started_at for worker in alive) < late:
        raise ActionError(f"They run, but a delivery of {oldest:%Y-%m-%d %H:%M} UTC is still unread. See their log.")
    return f"{len(alive)} running"


def clock(now: datetime) -> str:
    ahead = (now - _value("SELECT clock_timestamp()")).total_seconds()
    if abs(ahead) > CLOCK_TOLERANCE:
        raise ActionError(f"This machine is {_offset(ahead)} PostgreSQL's. {SET_THE_CLOCK}")
    if not (offsets := _offsets_from_providers()):
        return "it agrees with PostgreSQL's; no delivery has come to compare with"
    if abs(ahead := statistics.median(offsets)) > PROVIDER_TOLERANCE:
        raise ActionError(f"At the latest deliveries it was {_offset(ahead)} the providers'. {SET_THE_CLOCK}")
    return "it agrees with PostgreSQL's and the providers'"


def disk(now: datetime) -> str:
    folder = DataFolder()
    path = folder.path if folder.embeds_postgresql else Path("/var/lib")
    size, free = _value("SELECT pg_database_size(current_database())"), shutil.disk_usage(path).free
    if free < max(LEAST_FREE, size // 5):
        raise ActionError(f"Only {_gigabytes(free)} is free at {path}. On a full disk deliveries get 503. Add space.")
    unseen = "" if folder.embeds_postgresql else "; if PostgreSQL is on another disk, watch that too"
    return f"the database takes {_gigabytes(size)}, and {_gigabytes(free)} is free at {path}{unseen}"


CHECKS: dict[str, Callable[[datetime], str]] = {
    check.__name__: check
    for check in (database, migrations, key, providers, trials.work, trials.waking, redis, workers, clock, disk)
}


def _why_unfit(client: Redis) -> str:
    with suppress(ResponseError):  # Some hosted servers refuse INFO.
        server = client.info("server")
        if (mode := server.get("redis_mode", server.get("server_mode"))) in ("cluster", "sentinel"):
            return f"It is in {mode} mode, where RQ cannot run. Point REDIS_URL at a single Redis server."
        if tuple(map(int, str(server["redis_version"]).split(".")[:2])) < OLDEST_REDIS:
            return f"Redis {server['redis_version']} is too old for RQ. Upgrade it to 6.2 or later."
    return "RQ is suspended. Run `rq resume --url $REDIS_URL`." if is_suspended(client) else ""


def _offsets_from_providers() -> list[float]:
    """Only a delivery whose HMAC matched has a timestamp that can be believed."""
    latest = Delivery.objects.order_by("-received_at", "-id")[:LATEST_DELIVERIES]
    verifiers = {source.pk: Verifier(source.pk, source.rules, {}, 0) for source in Source.objects.all()}
    return [
        delivery.received_at.timestamp() - int(timestamp)
        for delivery in latest.iterator(20)
        if delivery.verdict in (Verdict.VERIFIED, Verdict.STALE)
        and not delivery.erased_at
        and (timestamp := verifiers[delivery.source_id].prove(delivery.headers, bytes(delivery.body)).timestamp)
    ]


def _offset(ahead: float) -> str:
    return f"{abs(ahead):,.0f} s {'ahead of' if ahead > 0 else 'behind'}"


def _gigabytes(size: int) -> str:
    return f"{size / 1e9:,.2f} GB"


def _setting(name: str) -> str:
    return _value("SELECT current_setting(%s)", name)


def _value(query: str, *parameters: str) -> Any:
    with connection.cursor() as cursor:
        cursor.execute(query, parameters)
        return cursor.fetchone()[0]
