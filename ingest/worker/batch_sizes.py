"""How many runs a process is given at once. Quick handlers get batches, whose runs share a claim and a commit."""

from collections.abc import Sequence

from ingest.actions.runs.loading import Claim
from ingest.worker.attempts import Done

BATCH_SECONDS = 0.02
LARGEST = 50


class BatchSizes(dict[int, int]):
    """By the handler's id. One that is missing gets a run at a time."""

    def learn(self, batch: Sequence[Claim], done: Done | None) -> None:
        """The size doubles while whole batches succeed quickly, and falls back to one when a batch does not."""
        handler = batch[0].handler_id
        size = self.pop(handler, 1)
        if done and done.succeeded == len(batch) and not batch[0].interrupted:
            fits = int(BATCH_SECONDS * done.succeeded / max(done.seconds, 1e-6))
            self[handler] = max(1, min(max(size, 2 * len(batch)), fits, LARGEST))

    def single_out(self, claims: Sequence[Claim]) -> None:
        """A run that takes its worker down must not get a whole batch interrupted with it, again and again."""
        for claim in claims:
            if claim.interrupted:
                self.pop(claim.handler_id, None)
