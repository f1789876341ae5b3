import sys
from typing import Any

from django.core.management import BaseCommand
from django.db import OperationalError, ProgrammingError
from django.utils import timezone

from ingest.actions.errors import ActionError
from recibo.management.doctor_checks import CHECKS
from recibo.management.readiness import describe_outage


class Command(BaseCommand):
    help = "Check database, migrations, key, Redis, workers, clock and disk. It exits 1 if any needs a cure."

    def handle(self, *args: Any, **options: Any) -> None:
        failed: list[str] = []
        for name, check in CHECKS.items():
            try:
                self.report("ok", name, check(timezone.now()))
            except (ActionError, OperationalError, ProgrammingError) as error:
                if not isinstance(error, ActionError) and {"database", "migrations"} & set(failed):
                    self.report("?", name, "not checked until the database is mended")
                    continue
                self.report("FAIL", name, str(error) if isinstance(error, ActionError) else describe_outage(error))
                failed.append(name)
        sys.exit(1 if failed else 0)

    def report(self, outcome: str, name: str, text: str) -> None:
        style = {"ok": self.style.SUCCESS, "FAIL": self.style.ERROR}.get(outcome, self.style.WARNING)
        self.stdout.write(f"{style(outcome.ljust(5))}{name:<12}{text}")
