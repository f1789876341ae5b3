"""Posts to the endpoint as a provider does: signed afresh at each attempt, and retried until it is acknowledged."""

import asyncio
import time
from collections import Counter
from collections.abc import Iterable

import httpx

from ingest.actions.errors import ActionError
from ingest.demo.simulator.posts import Post
from ingest.models.sources import Source
from ingest.rules.sending import apart

# A provider's usual gaps between attempts, with each minute cut to a second.
GAPS = [0.5, 2, 10, 30, 60, 120, 240]
CONNECTIONS = 16
SOURCE_LAG = 2  # Seconds that the endpoint may take to hear of a new source or secret.


class Sender:
    def __init__(self, source: Source) -> None:
        self.source = source
        self.secret = next(iter(source.active_secrets().values()), "")
        if not self.secret:
            raise ActionError(f"The source {source} has no secret to sign with.")
        self.counts = Counter[str]()

    def send_all(self, url: str, posts: Iterable[Post], rate: float) -> None:
        """Start `rate` posts a second, or as many as the endpoint takes."""
        remaining, due = iter(posts), time.monotonic()

        async def connection(http: httpx.AsyncClient) -> None:
            nonlocal due
            for post in remaining:
                start = max(due, time.monotonic() - 0.1)
                due = start + 1 / rate
                await asyncio.sleep(start - time.monotonic())
                await self.send(http, post)

        async def connections() -> None:
            async with httpx.AsyncClient(base_url=url, timeout=30, trust_env=False) as http:
                await asyncio.gather(*(connection(http) for _ in range(CONNECTIONS)))

        asyncio.run(connections())

    async def send(self, http: httpx.AsyncClient, post: Post) -> None:
        gaps, waited = iter(GAPS), 0.0
        final = (200, 401) if post.fault else (200,)
        while (status := await self.attempt(http, post, time.time())) not in final:
            if status in (401, 404) and waited > SOURCE_LAG:
                raise ActionError(
                    f"{http.base_url} answered {status} for {self.source}. Is it this installation's address?"
                )
            if (gap := next(gaps, None)) is None:
                raise ActionError(f"{http.base_url} acknowledged none of the attempts at one delivery.")
            self.counts["retried"] += 1
            await asyncio.sleep(gap)
            waited += gap
        self.counts["acknowledged" if status == 200 else "refused"] += 1

    async def attempt(self, http: httpx.AsyncClient, post: Post, now: float, secret: str = "") -> int | None:
        """The answer's status, if there is an answer."""
        body, sent = post.signed(self.source.rules, secret or self.secret, int(now))
        headers, query = apart(sent)
        url = f"{self.source.path}?{query}" if query else self.source.path
        try:
            return (await http.post(url, content=body, headers=headers)).status_code
        except httpx.TransportError:
            return None
