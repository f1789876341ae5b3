from typing import Any

from django.core.management.base import BaseCommand, CommandParser
from django.utils import timezone

from ingest.actions import rebuilding
from ingest.actions.audit import Actor
from ingest.actions.sources import named
from ingest.models.sources import Source
from ingest.rules import money
from recibo.management.progress import progress_bar


class Command(BaseCommand):
    help = (
        "Read stored events from their bytes again, and fold their payments. What differs is corrected in the journal."
    )

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("--source", help="only this source")
        parser.add_argument("--dry-run", action="store_true", help="say what it would post, and change nothing")

    def handle(self, *args: Any, source: str | None, dry_run: bool, **options: Any) -> None:
        sources = [named(source)] if source else Source.objects.order_by("name")
        if dry_run:
            for each in sources:
                self.stdout.write(_described(each, rebuilding.preview(each)))
            return
        for rebuild in [rebuilding.start(Actor.cli(), each) for each in sources]:
            with progress_bar() as progress:
                task = progress.add_task(rebuild.source.name, total=rebuild.total)
                while rebuilding.step(rebuild, timezone.now()):
                    progress.update(task, completed=rebuild.done)
            self.stdout.write(f"{rebuild.source}: {rebuild.read_again:,} events read again.")
            if rebuild.skipped:
                self.stderr.write(f"{rebuild.skipped:,} could not be, and stay as they were. The log says why.")


def _described(source: Source, preview: rebuilding.Preview) -> str:
    if not preview.types:
        return f"{source}: nothing to post."
    sums = ", ".join(f"{currency} {money.plain(net)}" for currency, net in sorted(preview.net.items())) or "0"
    handlers = ", ".join(map(str, preview.handlers)) or "none"
    counts = f"corrections: {preview.corrections:,}; other changes: {preview.others:,}"
    return f"{source}: {counts}; their net: {sums}; handlers that would get them: {handlers}."
