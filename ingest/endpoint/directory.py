"""Every source's gate, in memory. All are read at once, so an unknown name costs no query."""

import logging
import time
from ipaddress import ip_network

from ingest.endpoint.link import Connection, Link, Unavailable
from ingest.endpoint.sharing import SharedTrip
from ingest.models.encryption import WrongKey, decrypt
from ingest.providers import PROVIDERS
from ingest.rules.admission import Gate

REFRESH_SECONDS = 0.5  # Older than this, it is read again in the background.
TRUST_SECONDS = 1.5  # Older than this, requests wait for the reading.
SOURCES = """
    SELECT name, id, provider, tolerance, allowed_networks, (
        SELECT json_agg(json_build_array(secret.id, secret.value) ORDER BY secret.id DESC)
        FROM ingest_secret AS secret WHERE secret.source_id = source.id AND secret.retired_at IS NULL
    )
    FROM ingest_source AS source
"""

logger = logging.getLogger(__name__)


class Directory:
    def __init__(self, link: Link) -> None:
        self._link = link
        self._gates: dict[str, Gate] = {}
        self._read_at = float("-inf")
        self._key_is_wrong = False
        self.readings = SharedTrip[None](self._read)

    async def gate(self, name: str) -> Gate | None:
        age = time.monotonic() - self._read_at
        if age > TRUST_SECONDS:
            if not await self.readings.submit(None):
                raise Unavailable
        elif age > REFRESH_SECONDS and not self.readings.busy:
            self.readings.submit(None)
        return self._gates.get(name)

    async def _read(self, _: list[None]) -> None:
        started = time.monotonic()
        if started - self._read_at <= REFRESH_SECONDS:
            return
        try:
            self._gates = await self._link.run(_gates)
        except WrongKey as error:
            if not self._key_is_wrong:
                logger.error("The endpoint cannot check signatures. %s", error)
            self._key_is_wrong = True
            raise Unavailable from error
        self._read_at, self._key_is_wrong = started, False


async def _gates(connection: Connection) -> dict[str, Gate]:
    rows = await (await connection.execute(SOURCES)).fetchall()
    return {
        name: Gate(
            source_id,
            PROVIDERS[provider],
            {secret_id: decrypt(token) for secret_id, token in secrets or ()},
            tolerance,
            [ip_network(network) for network in networks],
        )
        for name, source_id, provider, tolerance, networks, secrets in rows
        if provider in PROVIDERS
    }
