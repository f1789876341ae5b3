from datetime import date
from typing import Any

from django.core.management import BaseCommand, CommandParser
from django.utils import timezone

from dashboard.lookups import text
from ingest.actions import coverage, sources
from ingest.actions.audit import Actor
from ingest.actions.errors import ActionError
from ingest.actions.lookups import sweeping, sweeps, wording
from recibo.management.arguments import day
from recibo.management.progress import progress_bar
from recibo.management.provider_jobs import steps


class Command(BaseCommand):
    help = (
        "List a period at a source's provider, and fill in what no webhook told. "
        "Its changes run handlers. Exits 2 if a list could not be read whole."
    )

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("source")
        parser.add_argument("--from", dest="first", required=True, type=day, metavar="DAY", help="in the source's zone")
        parser.add_argument("--to", dest="last", required=True, type=day, metavar="DAY", help="included")

    def handle(self, source: str, first: date, last: date, **options: Any) -> None:
        sweep = sweeps.start(Actor.cli(), sources.named(source), first, last, timezone.now())
        try:
            with progress_bar() as progress:
                bar = progress.add_task("Sweeping", total=sweep.days)
                for _ in steps(sweep, sweeping.step, self.stderr.write):
                    progress.update(bar, completed=sweep.days_done, description=f"Pages read: {sweep.pages:,}")
        except KeyboardInterrupt:  # Or a worker would go on with it.
            sweeps.stop(Actor.cli(), sweep, timezone.now())
            raise
        days = coverage.days_of(sweep.source, first, last)
        if sweep.trouble:
            raise ActionError(" ".join(text.outcome(sweep, days)))
        self.stdout.write(" ".join([text.checked(sweep.source, days)[0], *text.outcome(sweep, days)]))
        if gaps := wording.cannot_list(sweep.source, coverage.gaps_of(sweep.source, days)):
            self.stdout.write(gaps)
