"""Takes past webhooks in, a batch at a time. What is known already is passed over, so it can be run again."""

import time
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from datetime import datetime

from django.db.models import Max
from django.utils import timezone

from ingest.actions import audit, evidence
from ingest.actions.audit import Actor
from ingest.actions.deliveries import secrets_to_hide
from ingest.actions.errors import ActionError
from ingest.models.deliveries import Unread
from ingest.models.sources import Source
from ingest.rules import redaction
from ingest.rules.history_files import BadLine, Line
from ingest.rules.origins import Origin

BATCH = 500  # A webhook that comes meanwhile waits for one batch.
BATCH_BYTES = 4 * 2**20
PATIENCE = 30  # Seconds in which no waiting webhook is read.


@dataclass
class Summary:
    new: int = 0
    known: int = 0
    bad: int = 0
    # Of the new lines.
    unread: int = 0  # An event of theirs joins no payment, because of a field or an unknown type.
    first_unread: list[int] = field(default_factory=list)
    doubtful: int = 0
    earliest: datetime | None = None
    latest: datetime | None = None

    def add(self, lines: list[Line], intake: evidence.Intake) -> None:
        self.new += len(intake.new)
        self.known += len(lines) - len(intake.new) - len(intake.unopened)
        self.bad += len(intake.unopened)
        self.unread += len(intake.troubled)
        self.first_unread = [*self.first_unread, *(lines[place].number for place in intake.troubled)][:5]
        self.doubtful += len(intake.doubtful)
        times = [*filter(None, [self.earliest, self.latest]), *(lines[place].received_at for place in intake.new)]
        self.earliest, self.latest = min(times, default=None), max(times, default=None)


def run(
    actor: Actor,
    source: Source,
    lines: Iterable[Line | BadLine],
    summary: Summary,
    *,
    dry_run: bool = False,
    run_handlers: bool = False,
) -> Iterator[BadLine | None]:
    """Yields each bad line, and None after each batch. `summary` always tells what has been committed."""
    secrets, is_audited = secrets_to_hide(), False
    for batch in _batches(lines):
        if isinstance(batch, BadLine):
            summary.bad += 1
            yield batch
            continue
        pieces = [
            evidence.Evidence(
                one.body, one.received_at, redaction.without_credentials(one.headers, source.rules.tokens, secrets)
            )
            for one in batch
        ]
        if dry_run:
            intake = evidence.preview(source, Origin.IMPORT, pieces)
        else:
            _let_webhooks_go_first(source)
            if not is_audited:
                is_audited = bool(audit.record(actor, "source.import", source, run_handlers=run_handlers))
            intake = evidence.take_in(source, Origin.IMPORT, pieces, timezone.now(), quiet=not run_handlers)
        summary.add(batch, intake)
        for place in intake.unopened:
            yield BadLine(batch[place].number, "The provider's code failed on it, or found too many events in it.")
        yield None


def _batches(lines: Iterable[Line | BadLine]) -> Iterator[list[Line] | BadLine]:
    batch, size = list[Line](), 0
    for line in lines:
        if isinstance(line, BadLine):
            yield line
            continue
        batch.append(line)
        size += len(line.body) + sum(map(len, line.headers.values()))
        if len(batch) == BATCH or size > BATCH_BYTES:
            yield batch
            batch, size = [], 0
    if batch:
        yield batch


def _let_webhooks_go_first(source: Source) -> None:
    """Waits for those that are unread now. If the file had one of them first, its change would run no handler."""
    unread = Unread.objects.filter(source=source)
    if not (last := unread.aggregate(last=Max("pk"))["last"]):
        return
    oldest, since = None, time.monotonic()
    while first := unread.filter(pk__lte=last).order_by("pk").values_list("pk", flat=True).first():
        if first != oldest:
            oldest, since = first, time.monotonic()
        elif time.monotonic() - since > PATIENCE:
            raise ActionError(f"Webhooks of {source} are waiting, and go first. Start a worker, and import again.")
        time.sleep(0.02)
