import sys
from typing import Any

from django.core.management import BaseCommand, CommandParser
from django.db import OperationalError, ProgrammingError
from django.utils import timezone

from ingest.actions.errors import ActionError
from recibo.management import trials
from recibo.management.doctor_checks import CHECKS
from recibo.management.readiness import describe_outage


class Command(BaseCommand):
    help = "Check the servers, key, workers, clock and disk, and try the real work. It exits 1 if any needs a cure."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("--front", action="store_true", help="also post to the public address, as a provider would")

    def handle(self, *args: Any, front: bool, **options: Any) -> None:
        failed: list[str] = []
        for name, check in (CHECKS | ({"front": trials.front} if front else {})).items():
            try:
                self.report("ok", name, check(timezone.now()))
            except (ActionError, OperationalError, ProgrammingError) as error:
                follows = not isinstance(error, ActionError) or check is trials.work
                if follows and {"database", "migrations"} & set(failed):
                    self.report("?", name, "not checked until the database is mended")
                    continue
                self.report("FAIL", name, str(error) if isinstance(error, ActionError) else describe_outage(error))
                failed.append(name)
        sys.exit(1 if failed else 0)

    def report(self, outcome: str, name: str, text: str) -> None:
        style = {"ok": self.style.SUCCESS, "FAIL": self.style.ERROR}.get(outcome, self.style.WARNING)
        self.stdout.write(f"{style(outcome.ljust(5))}{name:<12}{text}")
