"""The real endpoint and its commits, in the test's own process, with no HTTP server before it."""

import asyncio
import time

import pytest

from ingest.actions import sources
from ingest.actions.audit import Actor
from ingest.endpoint import Endpoint
from tests.harness import wire


class Door:
    def __init__(self, runner):
        self.runner = runner
        self.ago = 0  # Seconds by which its clock is set back.
        self.endpoint = Endpoint(None, lambda: time.time() - self.ago)

    def reopen(self):
        """Forget the sources, in place of waiting until they are read again."""
        self.runner.run(self.endpoint.close())
        self.endpoint = Endpoint(None, lambda: time.time() - self.ago)

    def add_source(self, name="konta", provider="minhakonta", secret=wire.SECRET):
        source = sources.add_source(Actor.cli(), name, provider, secret)
        self.reopen()
        return source

    def send(self, source, body, **options):
        return self.run(self.signed(source, body, **options))[0]

    def run(self, *requests):
        """The statuses of requests that are made at once."""

        async def together():
            return await asyncio.gather(*requests)

        return self.runner.run(together())

    def signed(self, source, body, headers=None, peer="192.0.2.1", age=0, **signing):
        """A header given as None is left out."""
        body = wire.encode(body)
        merged = wire.signed_headers(source.provider, body, age=self.ago + age, **signing) | (headers or {})
        sent = {name: value for name, value in merged.items() if value is not None}
        return self.request(source.path, sent, [{"type": "http.request", "body": body}], peer=peer)

    async def request(self, path, headers, messages, method="POST", peer="192.0.2.1"):
        """After its last message the sender goes quiet."""
        waiting, answer = list(messages), []
        path, _, query = path.partition("?")

        async def receive():
            return waiting.pop(0) if waiting else await asyncio.Future()

        async def send(message):
            answer.append(message)

        raw = [(name.encode("latin-1"), value.encode("latin-1")) for name, value in headers.items()]
        scope = {"type": "http", "method": method, "path": path, "headers": raw, "client": (peer, 4000)}
        scope["query_string"] = query.encode()
        await self.endpoint(scope, receive, send)
        return answer[0]["status"]


@pytest.fixture
def door(transactional_db):
    with asyncio.Runner() as runner:
        door = Door(runner)
        yield door
        runner.run(door.endpoint.close())
