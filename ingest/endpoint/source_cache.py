"""Every source's verifier, in memory. All are read at once, so an unknown name costs no query."""

import logging
import time
from ipaddress import ip_network

from django.conf import settings

from ingest.endpoint.batching import Batcher
from ingest.endpoint.database import Connection, Database, Unavailable
from ingest.models.encryption import WrongKey, decrypt
from ingest.rules.providers.registry import provider_named
from ingest.rules.verification import Verifier

REFRESH_SECONDS = 0.5  # Older than this, it is read again in the background.
TRUST_SECONDS = 1.5  # Older than this, requests wait for the reading.
SOURCES = """
    SELECT name, id, provider, tolerance, allowed_networks, options, (
        SELECT value FROM ingest_tokenkey WHERE source_id = source.id
    ), (
        SELECT json_agg(json_build_array(secret.id, secret.value) ORDER BY secret.id DESC)
        FROM ingest_secret AS secret WHERE secret.source_id = source.id AND secret.retired_at IS NULL
    )
    FROM ingest_source AS source WHERE offline_until IS NULL OR offline_until < now()
"""

logger = logging.getLogger(__name__)


class SourceCache:
    def __init__(self, database: Database) -> None:
        self._database = database
        self._verifiers: dict[str, Verifier] = {}
        self._read_at = float("-inf")
        self._key_is_wrong = False
        self.readings = Batcher[None](self._read)

    async def verifier(self, name: str) -> Verifier | None:
        age = time.monotonic() - self._read_at
        if age > TRUST_SECONDS:
            if not await self.readings.submit(None):
                raise Unavailable
        elif age > REFRESH_SECONDS and not self.readings.busy:
            self.readings.submit(None)
        return self._verifiers.get(name)

    async def _read(self, _: list[None]) -> None:
        started = time.monotonic()
        if started - self._read_at <= REFRESH_SECONDS:
            return
        try:
            self._verifiers = await self._database.run(_verifiers)
        except WrongKey as error:
            if not self._key_is_wrong:
                logger.error("The endpoint cannot check signatures. %s", error)
            self._key_is_wrong = True
            raise Unavailable from error
        self._read_at, self._key_is_wrong = started, False


async def _verifiers(connection: Connection) -> dict[str, Verifier]:
    rows = await (await connection.execute(SOURCES)).fetchall()
    return {
        name: Verifier(
            source_id,
            provider_named(provider),
            {secret_id: decrypt(token) for secret_id, token in secrets or ()},
            tolerance,
            [ip_network(network) for network in networks],
            options,
            decrypt(token_key) if token_key else settings.SECRET_KEY,
        )
        for name, source_id, provider, tolerance, networks, options, token_key, secrets in rows
    }
