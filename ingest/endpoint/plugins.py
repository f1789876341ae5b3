"""Waits for a plug-in's verdict in threads, a few for each source, so that one that hangs delays no other source."""

import asyncio
from collections import Counter, defaultdict
from concurrent.futures import ThreadPoolExecutor

from ingest.rules.signatures import Headers, Verdict
from ingest.rules.verification import Proof, Verifier

THREADS = 4
WAIT_SECONDS = 8  # For a turn and a verdict. The strictest providers wait 10 s for an answer.
WAITING_BYTES = 32 * 2**20


class Plugins:
    def __init__(self) -> None:
        self._threads = defaultdict[int, ThreadPoolExecutor](lambda: ThreadPoolExecutor(THREADS, "plug-in"))
        self._bytes = Counter[int]()

    async def prove(self, verifier: Verifier, headers: Headers, body: bytes) -> Proof:
        """A delivery that gets no turn has the verdict `error` too, so it is kept and sent again."""
        source = verifier.source_id
        if self._bytes[source] > WAITING_BYTES:
            return Proof(Verdict.ERROR)
        self._bytes[source] += len(body)
        try:
            proving = asyncio.get_running_loop().run_in_executor(self._threads[source], verifier.prove, headers, body)
            return await asyncio.wait_for(proving, WAIT_SECONDS)
        except TimeoutError:
            return Proof(Verdict.ERROR)
        finally:
            self._bytes[source] -= len(body)

    def close(self) -> None:
        for threads in self._threads.values():
            threads.shutdown(wait=False, cancel_futures=True)
