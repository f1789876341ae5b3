"""Commits deliveries. Refused ones have a connection and a queue of their own, so no flood delays verified ones."""

import asyncio
import time
from collections import Counter
from typing import Any, NamedTuple

from psycopg.errors import DiskFull

from ingest.actions import quarantine
from ingest.actions.waking import CHANNEL, DELIVERIES
from ingest.endpoint.batching import Batcher
from ingest.endpoint.database import Connection, Database, Unavailable
from ingest.rules.signatures import Verdict

ROW_BYTES = 400  # What a row and its index entries take, besides body and headers.
WAKE_SECONDS = 0.05
FULL_SECONDS = 30  # How long a full disk is believed, unless a delivery is stored first.

APPEND = """
    WITH stored AS (
        INSERT INTO ingest_delivery
            (source_id, received_at, address, headers, body, verdict, secret_id, claimed_event_id, allowance, charge)
        SELECT source_id, to_timestamp(received), NULLIF(address, '')::inet, headers::jsonb, body, verdict,
            NULLIF(secret_id, 0), NULLIF(event_id, ''), NULLIF(allowance, ''), CASE WHEN allowance <> '' THEN size END
        FROM unnest(
            %b::int8[], %b::float8[], %b::text[], %b::text[], %b::bytea[], %b::text[], %b::int8[], %b::text[],
            %b::text[], %b::int4[]
        ) AS new (source_id, received, address, headers, body, verdict, secret_id, event_id, allowance, size)
        RETURNING id, source_id, verdict
    )
    INSERT INTO ingest_unread (delivery_id, source_id) SELECT id, source_id FROM stored WHERE verdict = 'verified'
"""
PROBE = """
    WITH stored AS (INSERT INTO ingest_delivery SELECT * FROM ingest_delivery WHERE false)
    INSERT INTO ingest_unread SELECT * FROM ingest_unread WHERE false
"""
LOCK_QUARANTINE = """
    INSERT INTO ingest_quarantine AS stored (source_id, allowance) VALUES (%s, %s)
    ON CONFLICT (source_id, allowance) DO UPDATE SET used = stored.used RETURNING id, used
"""
CHARGE = """
    UPDATE ingest_quarantine SET used = %(used)s, deliveries = deliveries + %(kept)s, dropped = dropped + %(dropped)s,
        last_dropped_at = CASE WHEN %(dropped)s > 0 THEN now() ELSE last_dropped_at END
    WHERE id = %(id)s
"""
TALLY = """
    INSERT INTO ingest_tally AS stored (source_id, hour, verdict, deliveries, dropped)
    VALUES (%s, to_timestamp(%s), %s, %s, %s) ON CONFLICT (hour, source_id, verdict)
    DO UPDATE SET deliveries = stored.deliveries + excluded.deliveries, dropped = stored.dropped + excluded.dropped
"""


class Arrival(NamedTuple):
    """A delivery on its way to APPEND, in that statement's order. An empty text or a 0 becomes null."""

    source_id: int
    received: float
    address: str
    headers: str  # JSON.
    body: bytes
    verdict: str
    secret_id: int
    event_id: str
    allowance: str
    size: int


class Store:
    def __init__(self, control: Database) -> None:
        self._control = control
        self._inbox = Database("store verified deliveries")
        self._quarantine = Database("store refused deliveries")
        self._verified = Batcher(self._append)
        self._refused = Batcher[Arrival](
            lambda batch: self._quarantine.run(lambda connection: _hold(connection, batch))
        )
        self._probes = Batcher[None](lambda _: self._inbox.run(_probe))
        self._wakings = Batcher[None](self._wake)
        self._full_until = 0.0

    def commit(self, arrival: Arrival) -> "asyncio.Future[bool]":
        """Whether it is committed: stored or, if it is refused and the quarantine is full, counted."""
        return (self._verified if arrival.verdict == Verdict.VERIFIED else self._refused).submit(arrival, arrival.size)

    async def ready(self) -> bool:
        return time.monotonic() >= self._full_until and await self._probes.submit(None)

    async def close(self) -> None:
        for batchers in (self._verified, self._refused, self._probes, self._wakings):
            await batchers.finish()
        await self._inbox.close()
        await self._quarantine.close()

    async def _append(self, batch: list[Arrival]) -> None:
        try:
            await self._inbox.run(lambda connection: connection.execute(APPEND, _columns(batch)))
        except Unavailable as error:
            if isinstance(error.__cause__, DiskFull):  # The probe writes nothing, so it cannot tell.
                self._full_until = time.monotonic() + FULL_SECONDS
            raise
        self._full_until = 0.0
        self._wakings.submit(None)

    async def _wake(self, _: list[None]) -> None:
        """NOTIFY is sent apart from the commit, which it would slow. Commits during the pause share the next one."""
        await self._control.run(lambda connection: connection.execute(f"NOTIFY {CHANNEL}, '{DELIVERIES}'"))
        await asyncio.sleep(WAKE_SECONDS)


async def _probe(connection: Connection) -> None:
    await connection.execute(PROBE)


async def _hold(connection: Connection, batch: list[Arrival]) -> None:
    """Keep the refusals that fit, and count them all. Nothing is ever pushed out to make room."""
    kept: list[Arrival] = []
    async with connection.transaction():
        for part in sorted({(arrival.source_id, arrival.allowance) for arrival in batch}):
            kept += await _charge(connection, part, [one for one in batch if (one.source_id, one.allowance) == part])
        if kept:
            await connection.execute(APPEND, _columns(sorted(kept, key=lambda arrival: arrival.received)))
        stored = Counter(map(_tally_key, kept))
        for key, count in sorted(Counter(map(_tally_key, batch)).items()):
            await connection.execute(TALLY, [*key, count, count - stored[key]])


async def _charge(connection: Connection, part: tuple[int, str], arrivals: list[Arrival]) -> list[Arrival]:
    [(row_id, used)] = await (await connection.execute(LOCK_QUARANTINE, part)).fetchall()
    kept, limit = [], quarantine.limit(part[1])
    for arrival in arrivals:
        if used + arrival.size <= limit:
            kept.append(arrival)
            used += arrival.size
    await connection.execute(
        CHARGE, {"id": row_id, "used": used, "kept": len(kept), "dropped": len(arrivals) - len(kept)}
    )
    return kept


def _tally_key(arrival: Arrival) -> tuple[int, float, str]:
    return arrival.source_id, arrival.received // 3600 * 3600, arrival.verdict


def _columns(batch: list[Arrival]) -> list[list[Any]]:
    return [list(column) for column in zip(*batch, strict=True)]
