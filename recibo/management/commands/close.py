from datetime import date
from typing import Any

from django.core.management.base import BaseCommand, CommandParser
from django.utils import timezone

from dashboard.statement import text
from ingest.actions import closing
from ingest.actions.audit import Actor
from ingest.actions.reasons import required_reason
from ingest.actions.sources import named
from ingest.actions.statement import statement, totals_of
from ingest.rules.money import plain
from recibo.management.arguments import day


class Command(BaseCommand):
    help = "Close a source's days, so that their figures never change. It first prints what is still open in them."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("source")
        parser.add_argument("--through", type=day, required=True, metavar="DAY", help="the last day to close")
        parser.add_argument("--reason", default="", help="required, except with --dry-run")
        parser.add_argument("--dry-run", action="store_true", help="only show what is still open")

    def handle(self, *args: Any, source: str, through: date, reason: str, dry_run: bool, **options: Any) -> None:
        found, now = named(source), timezone.now()
        if not dry_run:
            required_reason(reason)
        if found.closed_through == through:  # So that a scheduled job can run twice.
            self.stdout.write(f"{found} is already closed through {through}.")
            return
        review = closing.review(found, through, now)
        for sentence in text.loose_ends(review.loose_ends).values():
            self.stdout.write(f"Still open: {sentence}")
        if not dry_run:
            closing.close(Actor.cli(), review, reason, now)
        for currency, sums in totals_of(statement([found], review.first_day, through)).items():
            self.stdout.write(f"Net in {currency}: {plain(sums.net)}")
        self.stdout.write(
            f"{found} {'would be' if dry_run else 'is'} closed from {review.first_day} through {through}."
        )
