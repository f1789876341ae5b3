"""Which types a handler gets runs for while workers disagree, as they do during a rolling restart.

It gets them for the patterns of every live worker, because a type that was left out would never get its run.
"""

from datetime import datetime
from fnmatch import fnmatchcase

from django.db import transaction

from ingest.models.runs import Handler
from ingest.models.workers import Worker
from ingest.rules.handling import Definition


def follow_workers(now: datetime) -> None:
    """Widen or narrow each handler's patterns to those of the live workers. One that none has keeps its own."""
    if outdated := _outdated(now):
        with transaction.atomic():
            # A worker that is starting has these rows locked until its own row shows.
            list(Handler.objects.filter(name__in=outdated).order_by("name").select_for_update(no_key=True))
            for name, patterns in _outdated(now).items():
                Handler.objects.filter(name=name).update(patterns=patterns)


def is_for_other_code(own: Definition, type: str) -> bool:
    """Whether only another worker's patterns ask for this type."""
    if any(fnmatchcase(type, pattern) for pattern in own.patterns):
        return False
    return Handler.objects.get(name=own.name).matches(type)


def _outdated(now: datetime) -> dict[str, list[str]]:
    wanted: dict[tuple[str, str], list[str]] = {}
    for declared in Worker.objects.alive(now).order_by("started_at").values_list("patterns", flat=True):
        for name, (subject, patterns) in (declared or {}).items():
            wanted[name, subject] = list(dict.fromkeys([*wanted.get((name, subject), ()), *patterns]))
    handlers = Handler.objects.filter(name__in=[name for name, _ in wanted]).values_list("name", "subject", "patterns")
    return {
        name: wanted[name, subject]
        for name, subject, patterns in handlers
        if set(wanted.get((name, subject), patterns)) != set(patterns)
    }
