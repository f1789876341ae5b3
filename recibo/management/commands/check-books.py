import sys
from decimal import Decimal
from typing import Any

from django.core.management.base import BaseCommand, CommandParser

from ingest.actions import books
from ingest.actions.sources import named
from ingest.rules import money
from ingest.rules.masking import mask_text


class Command(BaseCommand):
    help = "Check that every payment's changes add up to it. Exits with 1 if any do not."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("--source", help="only this source")

    def handle(self, *args: Any, source: str | None, **options: Any) -> None:
        found = books.disagreements(named(source) if source else None)
        for one in found:
            self.stdout.write(
                f"Payment {one.payment_id}, under external_id {mask_text(one.external_id or '')!r} in {one.currency}: "
                f"the journal has net {_amount(one.posted_net)} and blocked {_amount(one.posted_blocked)}, "
                f"the payment has net {_amount(one.net)} and blocked {_amount(one.blocked)}."
            )
        if found:
            count = len({one.payment_id for one in found})
            self.stdout.write(
                f"Payments that disagree: {count:,}. `recibo rebuild` folds them again and corrects them."
            )
            sys.exit(1)
        self.stdout.write("The journal adds up.")


def _amount(value: Decimal | None) -> str:
    return "unknown" if value is None else money.plain(value)
