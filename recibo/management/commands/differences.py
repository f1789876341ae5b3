import json
import sys
from typing import Any

from django.core.management import BaseCommand, CommandParser
from django.utils import timezone

from dashboard.common.writers import write_csv
from dashboard.reconciliations.text.differences import as_record, as_sheet
from ingest.actions.reconciliation.differences import open_differences
from ingest.actions.sources import named
from ingest.rules.money import plain


class Command(BaseCommand):
    help = "List a source's open differences, oldest first."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("--source", required=True)
        parser.add_argument("--format", choices=["text", "json", "csv"], default="text")

    def handle(self, source: str, format: str, **options: Any) -> None:
        found, now = open_differences(named(source)).select_related("source", "owner"), timezone.now()
        if format == "csv":
            sys.stdout.buffer.writelines(write_csv(as_sheet(found, now)))
            return
        rows = [as_record(difference, now) for difference in found]
        for row in rows:
            row |= {name: plain(row[name]) for name in ("expected", "actual", "difference") if row[name] is not None}
        if format == "json":
            self.stdout.write(json.dumps({"rows": rows}, default=str))
            return
        self.stdout.write(f"Open differences of {source}: {len(rows)}.")
        if rows:
            self.stdout.write(_row("day", "age", "outcome", "", "expected", "actual", "owner", "id"))
        for row in rows:
            names = ("day", "age_days", "outcome", "currency", "expected", "actual", "owner")
            cells = [*(row[name] for name in names), row["external_id"] or row["end_to_end_id"]]
            self.stdout.write(_row(*("-" if cell is None else str(cell) for cell in cells)))


def _row(*cells: str) -> str:
    return "{:<10} {:>5}  {:<17}{:<3} {:>15} {:>15}  {:<12} {}".format(*cells)
