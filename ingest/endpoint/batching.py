"""Group commit: concurrent requests share one round trip to PostgreSQL.

The write runs in a task of its own, so cancelling one request does not cancel the others.
"""

import asyncio
import logging
import time
from collections import deque
from collections.abc import Awaitable, Callable
from typing import Generic, NamedTuple, TypeVar

from ingest.endpoint.database import Rejected, Unavailable

T = TypeVar("T")

BATCH_ITEMS = 500
BATCH_BYTES = 4 * 2**20
QUEUE_BYTES = 128 * 2**20
QUEUE_SECONDS = 10

logger = logging.getLogger(__name__)


class Waiting(NamedTuple, Generic[T]):
    item: T
    size: int
    since: float
    done: "asyncio.Future[bool]"


class Batcher(Generic[T]):
    """Items submitted during one write go together in the next. Nobody waits for a batch to fill."""

    def __init__(self, write: Callable[[list[T]], Awaitable[None]]) -> None:
        self._write = write
        self._queue: deque[Waiting[T]] = deque()
        self._bytes = 0
        self._task: asyncio.Task[None] | None = None

    def submit(self, item: T, size: int = 0) -> "asyncio.Future[bool]":
        """Whether the write of this item succeeded."""
        loop = asyncio.get_running_loop()
        done: asyncio.Future[bool] = loop.create_future()
        if self._bytes + size > QUEUE_BYTES:
            done.set_result(False)
            return done
        self._queue.append(Waiting(item, size, time.monotonic(), done))
        self._bytes += size
        if not self.busy:
            self._task = loop.create_task(self._drain())
        return done

    @property
    def busy(self) -> bool:
        return self._task is not None and not self._task.done()

    async def finish(self) -> None:
        if self._task:
            await self._task

    async def _drain(self) -> None:
        while batch := self._take():
            try:
                await self._write_or_split(batch)
            except Exception as error:
                if not isinstance(error, Unavailable):
                    logger.exception("The endpoint failed")
                # The queued items fail too: each would wait for the same time-out.
                self._settle([*batch, *self._queue], False)
                self._queue.clear()
                self._bytes = 0

    def _take(self) -> list[Waiting[T]]:
        batch: list[Waiting[T]] = []
        size, too_old = 0, time.monotonic() - QUEUE_SECONDS
        while self._queue and len(batch) < BATCH_ITEMS and size < BATCH_BYTES:
            waiting = self._queue.popleft()
            self._bytes -= waiting.size
            if waiting.since < too_old:
                self._settle([waiting], False)
            else:
                batch.append(waiting)
                size += waiting.size
        return batch

    async def _write_or_split(self, batch: list[Waiting[T]]) -> None:
        try:
            await self._write([waiting.item for waiting in batch])
        except Rejected:
            if half := len(batch) // 2:  # Bisect, so that only the rejected item fails.
                await self._write_or_split(batch[:half])
                await self._write_or_split(batch[half:])
            self._settle(batch, False)
        else:
            self._settle(batch, True)

    def _settle(self, batch: list[Waiting[T]], succeeded: bool) -> None:
        for waiting in batch:
            if not waiting.done.done():
                waiting.done.set_result(succeeded)
