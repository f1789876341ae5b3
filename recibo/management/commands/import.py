import codecs
import io
import os
import sys
from argparse import ArgumentTypeError
from collections.abc import Iterator
from pathlib import Path
from typing import Any
from zoneinfo import ZoneInfo, available_timezones

from django.core.management.base import BaseCommand, CommandParser
from django.utils import timezone

from ingest.actions import importing
from ingest.actions.audit import Actor
from ingest.actions.errors import ActionError
from ingest.actions.runs import handlers_wanting
from ingest.actions.sources import named
from ingest.models.sources import Source
from ingest.rules import history_files
from ingest.rules.changes import ChangeType
from recibo.management.progress import progress_bar

SOME_LINES_ARE_BAD = 1


class Command(BaseCommand):
    help = "Import past webhooks from JSON lines or CSV. It can be stopped and run again, and runs no handler."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("source")
        parser.add_argument("file", type=Path, help="with received_at, body and, if you have them, headers")
        parser.add_argument("--dry-run", action="store_true", help="check the file, and change nothing")
        parser.add_argument("--run-handlers", action="store_true", help="run on_change and destinations of changes")
        parser.add_argument("--time-zone", type=_zone, metavar="ZONE", help="of times that have no offset")
        parser.add_argument("--encoding", type=_encoding, default="utf-8", help="such as windows-1252 or utf-16")

    def handle(self, source: str, file: Path, dry_run: bool, run_handlers: bool, **options: Any) -> None:
        into, summary = named(source), importing.Summary()
        with file.open("rb") as raw, progress_bar() as progress:
            text = io.TextIOWrapper(raw, options["encoding"], "surrogateescape", newline="")
            size = os.fstat(raw.fileno()).st_size  # A pipe has none.
            task = progress.add_task(into.name, total=size or None)
            lines = history_files.read(text.readline, timezone.now(), options["time_zone"])
            try:
                for bad in importing.run(Actor.cli(), into, lines, summary, dry_run=dry_run, run_handlers=run_handlers):
                    if bad:
                        print(f"Line {bad.number}: {bad.cause}", file=sys.stderr)  # The bar moves aside for `print`.
                    elif size:
                        progress.update(task, completed=raw.tell())
            except (history_files.BadFile, UnicodeError) as error:
                raise ActionError(f"{file}: {error}") from None
            except BaseException:
                if summary.new and not dry_run:
                    print(f"Stopped with {summary.new:,} lines imported. Run it again to go on.", file=sys.stderr)
                raise
        self.stdout.write("\n".join(_described(into, summary, dry_run, run_handlers)))
        if summary.bad:
            sys.exit(SOME_LINES_ARE_BAD)


def _described(source: Source, summary: importing.Summary, dry_run: bool, run_handlers: bool) -> Iterator[str]:
    done = "To import" if dry_run else "Imported"
    yield f"{done}: {summary.new:,}. Already known: {summary.known:,}. Bad lines: {summary.bad:,}."
    if summary.earliest and summary.latest:
        first, last = (at.astimezone(ZoneInfo(source.time_zone)).date() for at in (summary.earliest, summary.latest))
        yield f"They were received from {first} to {last}."
        if source.closed_through and first <= source.closed_through:
            yield f"The books are closed through {source.closed_through}: money of those days counts on the next day."
    if summary.unread:
        lines = ", ".join(map(str, summary.first_unread))
        yield f"In no payment, for an unknown type or a field that cannot be read: {summary.unread:,} (lines {lines})."
    if summary.doubtful:
        yield f"Doubtful duplicates, for an operator to compare under Attention: {summary.doubtful:,}."
    if not run_handlers:
        yield "No handler runs on them."
    elif summary.new:
        yield f"Their changes go to: {', '.join(map(str, handlers_wanting(list(ChangeType)))) or 'no handler'}."
    if run_handlers and summary.known:
        yield "No handler runs on the lines that were already known."
    if dry_run:
        yield "Nothing was changed. A line that the file repeats may have been counted twice."


def _zone(name: str) -> ZoneInfo:
    if name not in available_timezones():
        raise ArgumentTypeError("name a zone such as America/Sao_Paulo or UTC")
    return ZoneInfo(name)


def _encoding(name: str) -> str:
    try:
        return io.TextIOWrapper(io.BytesIO(), codecs.lookup(name).name).encoding
    except LookupError:
        raise ArgumentTypeError("name an encoding such as windows-1252 or utf-16") from None
