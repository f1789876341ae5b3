from typing import Any

from django.core.management import BaseCommand, CommandParser
from django.utils import timezone

from ingest.actions import recovery, sources
from ingest.actions.audit import Actor
from ingest.actions.errors import ActionError
from ingest.models.deliveries import Recovery
from recibo.management.progress import progress_bar


class Command(BaseCommand):
    help = "Check a source's refused deliveries again, and recover the genuine ones."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("source")
        parser.add_argument("--dry-run", action="store_true", help="count, and change nothing")
        parser.add_argument("--accept-stale", action="store_true", help="also accept those that are authentic but late")
        parser.add_argument("--reason", default="", help="for the audit record; required with --accept-stale")

    def handle(self, source: str, dry_run: bool, accept_stale: bool, reason: str, **options: Any) -> None:
        named = sources.named(source)
        if accept_stale and not dry_run and not reason.strip():
            raise ActionError("--accept-stale needs a --reason.")
        if dry_run:
            counts = recovery.preview(named, timezone.now())
            accepted = counts.stale
        else:
            counts = _run_to_end(recovery.start(Actor.cli(), named, timezone.now(), reason=reason))
            if accept_stale:
                accepted = _run_to_end(recovery.start(Actor.cli(), named, counts.created_at, True, reason)).recovered
        were = "would be" if dry_run else "were"
        self.stdout.write(f"Checked {counts.checked} refused deliveries of {source}.")
        self.stdout.write(f"{counts.recovered} {were} recovered. Retries among them become one event.")
        if accept_stale:
            self.stdout.write(f"{accepted} stale ones {were} accepted.")
        elif counts.stale:
            self.stdout.write(f"{counts.stale} are stale: authentic, but late. --accept-stale lets them in.")
        self.stdout.write(f"{counts.refused} are still refused." + (" Nothing was changed." if dry_run else ""))


def _run_to_end(started: Recovery) -> Recovery:
    with progress_bar() as progress:
        bar = progress.add_task("Checking", total=started.total)
        while recovery.step(started, timezone.now()):
            progress.update(bar, completed=started.checked)
    return started
