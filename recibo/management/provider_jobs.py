"""Takes a look-up or a sweep to its end. A worker may take some of its steps, and none need be running."""

import time
from collections.abc import Callable, Iterator
from datetime import datetime

from django.utils import timezone

from ingest.actions.lookups.stepping import J
from ingest.actions.lookups.wording import trouble_of

POLL = 0.1  # Seconds.


def steps(job: J, step: Callable[[J, datetime], bool], tell: Callable[[str], object]) -> Iterator[None]:
    told = None
    while step(job, timezone.now()) or not job.finished_at:
        if job.trouble:
            if job.trouble != told:
                tell(f"Waiting. {trouble_of(job)}")
            told = job.trouble
        if job.due_at > timezone.now():
            time.sleep(POLL)
        yield
