"""The demo's first days. They pass through a real endpoint whose clock is set back."""

from collections.abc import Iterable, Iterator
from datetime import datetime, timedelta
from typing import Any, NamedTuple

import httpx

from ingest.demo.simulator.histories import History, Teller
from ingest.demo.simulator.posts import Disorder, Fault, Post
from ingest.demo.simulator.sender import GAPS, Sender
from ingest.endpoint.app import Endpoint

DAYS = 7
HISTORIES = {"minhakonta": 260, "mono": 130}
OTHER_HISTORIES, OTHER_EARLIER_HISTORIES = 25, 6  # Of each provider that has no count of its own.
# A thinner past before those days, which always holds two whole months for finance to close.
EARLIER_HISTORIES = {"minhakonta": 45, "mono": 15}
EARLIER_FROM, EARLIER_UNTIL = timedelta(days=95), timedelta(days=11)
# Further histories that end in the last hours, so that today has returns and its rejections rank.
LATELY = {"payout_to_closed_account": 2, "payout_at_second_attempt": 3, "payout_returned": 1, "breb_transfer_failed": 1}
DISORDER = Disorder(duplicates=0.04, reordering=0.05, bad_signatures=0)


class PastPost(NamedTuple):
    at: datetime
    post: Post
    secret: str = ""  # If it is not the source's.


def plan(provider: str, now: datetime, unknown_secret: str = "") -> list[PastPost]:
    """In order of arrival. With `unknown_secret`, last night's payments include some that are signed with it."""
    teller = Teller(provider, "demo", now)
    histories = list(teller.past(HISTORIES.get(provider, OTHER_HISTORIES), DAYS, now - timedelta(minutes=1)))
    for situation in teller.situations:
        for place in range(LATELY.get(situation.tell.__name__, 0)):
            histories.append(teller.tell(situation, now - timedelta(hours=2 * place, minutes=5)))
    planned = [arrival for history in histories for arrival in _timed(DISORDER.posts([history], teller.dice))]
    if provider not in HISTORIES:  # So that a quiet source is not silent from the start.
        planned += _timed(map(Post, teller.draw(now - timedelta(minutes=20), troubled=False)))
    if unknown_secret:
        for hours in range(5, 14):
            history = teller.draw(now - timedelta(hours=hours), troubled=False)
            planned += _retried(history, provider, unknown_secret)
    else:
        recent = [one for one in planned if one.at > now - timedelta(hours=20)]
        faults = list(Fault) if provider in HISTORIES else [Fault.WRONG_SECRET][: len(recent)]
        for fault, good in zip(faults, teller.dice.sample(recent, len(faults)), strict=True):
            planned.append(PastPost(good.at - timedelta(seconds=0.1), good.post._replace(fault=fault)))
    return sorted([*_earlier(provider, now), *planned], key=lambda one: one.at)


def _earlier(provider: str, now: datetime) -> Iterator[PastPost]:
    """Evenly spread. It has dice of its own, so that the last days are the same with it or without."""
    teller, count = Teller(provider, "earlier", now), EARLIER_HISTORIES.get(provider, OTHER_EARLIER_HISTORIES)
    for place in range(count):
        ago = EARLIER_UNTIL + (EARLIER_FROM - EARLIER_UNTIL) * place / count
        yield from _timed(map(Post, teller.draw(now - ago, troubled=False)))


async def replay(sender: Sender, planned: Iterable[PastPost]) -> None:
    clock = 0.0
    endpoint = Endpoint(_no_pages, lambda: clock)
    transport = httpx.ASGITransport(endpoint)  # type: ignore[arg-type]
    try:
        async with httpx.AsyncClient(transport=transport, base_url="http://localhost") as http:
            for at, post, secret in planned:
                clock = at.timestamp()
                if (status := await sender.attempt(http, post, clock, secret)) not in (200, 401):
                    raise ConnectionError(f"The demo's past could not be stored: the endpoint answered {status}.")
    finally:
        await endpoint.close()


def _timed(posts: Iterable[Post]) -> Iterator[PastPost]:
    """None arrives before it happened, or before the one that was sent ahead of it."""
    at = None
    for post in posts:
        at = max(at or post.message.at, post.message.at) + timedelta(seconds=0.4)
        yield PastPost(at, post)


def _retried(history: History, provider: str, secret: str) -> Iterator[PastPost]:
    for at, post, _ in _timed(map(Post, history)):
        for gap in [0, *GAPS[:2]]:
            at += timedelta(minutes=gap)
            yield PastPost(at, post, secret)


async def _no_pages(*request: Any) -> None:
    raise LookupError("Only webhooks are replayed.")
