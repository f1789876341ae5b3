"""Carries an erasure to its end in this process, and words its result."""

import time

from django.utils import timezone

from dashboard.privacy import text
from ingest.actions.privacy import erasing
from ingest.models.erasures import Erasure, Stage
from recibo.management.progress import progress_bar


def carry_out(erasure: Erasure) -> None:
    """A worker may take some of its steps, and takes the rest if this process is stopped."""
    with progress_bar() as progress:
        task = progress.add_task("Erasing", total=None)
        while erasure.is_running:
            if not erasing.step(erasure, timezone.now()) and erasure.is_running:
                time.sleep(0.2)
            progress.update(task, total=erasure.total or None, completed=erasure.done)


def certificate(erasure: Erasure) -> str:
    lines = [
        f"Erasure {erasure} ({erasure.reference}): {text.headline(erasure)}",
        *(f"  {label}: {count:,}" for label, count in text.erased(erasure)),
        *text.remarks(erasure),
    ]
    if erasure.stage == Stage.FINISHED:
        lines.append(f"Ended at {erasure.finished_at:%Y-%m-%d %H:%M:%S %Z}. Keyed digest: {erasure.digests[0]}")
    return "\n".join(lines)
