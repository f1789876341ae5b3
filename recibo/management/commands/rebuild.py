from typing import Any

from django.core.management.base import BaseCommand, CommandParser
from django.utils import timezone

from ingest.actions import rebuilding
from ingest.actions.audit import Actor
from ingest.actions.sources import named
from ingest.models.sources import Source
from recibo.management.progress import progress_bar


class Command(BaseCommand):
    help = "Read stored events from their bytes again, and fold their payments. No handler runs."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("--source", help="only this source")

    def handle(self, *args: Any, source: str | None, **options: Any) -> None:
        sources = [named(source)] if source else Source.objects.order_by("name")
        for rebuild in [rebuilding.start(Actor.cli(), each) for each in sources]:
            with progress_bar() as progress:
                task = progress.add_task(rebuild.source.name, total=rebuild.total)
                while rebuilding.step(rebuild, timezone.now()):
                    progress.update(task, completed=rebuild.done)
            self.stdout.write(f"{rebuild.source}: {rebuild.done - rebuild.skipped:,} events read again.")
            if rebuild.skipped:
                self.stderr.write(f"{rebuild.skipped:,} could not be, and stay as they were. The log says why.")
