from typing import Any

from django.core.management.base import BaseCommand, CommandError, CommandParser
from django.utils import timezone
from rich.console import Console
from rich.progress import Progress

from ingest.actions import rebuilding
from ingest.actions.audit import Actor
from ingest.models.sources import Source


class Command(BaseCommand):
    help = "Read stored events from their bytes again, and fold their payments. No handler runs."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("--source", help="only this source")

    def handle(self, *args: Any, source: str | None, **options: Any) -> None:
        sources = Source.objects.filter(name=source) if source else Source.objects.order_by("name")
        if source and not sources:
            raise CommandError(f"There is no source named {source}.", returncode=2)
        console = Console(stderr=True)
        for rebuild in [rebuilding.start(Actor.cli(), each) for each in sources]:
            with Progress(console=console, transient=True, disable=not console.is_terminal) as progress:
                task = progress.add_task(rebuild.source.name, total=rebuild.total)
                while rebuilding.step(rebuild, timezone.now()):
                    progress.update(task, completed=rebuild.done)
            self.stdout.write(f"{rebuild.source}: {rebuild.done:,} events read again.")
