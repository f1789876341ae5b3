from typing import Any

from django.core.management import BaseCommand, CommandParser
from django.utils import timezone

from dashboard.lookups import text
from ingest.actions import sources
from ingest.actions.audit import Actor
from ingest.actions.errors import ActionError
from ingest.actions.lookups import asking
from ingest.models.lookups import Answer
from ingest.rules import money
from recibo.management.provider_jobs import steps


class Command(BaseCommand):
    help = "Ask a source's provider about one payment, and record what is new. Exits 2 if it could not be asked."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("source")
        ids = parser.add_mutually_exclusive_group(required=True)
        ids.add_argument("--external-id", metavar="ID", help="your own reference")
        ids.add_argument("--end-to-end-id", metavar="ID")
        ids.add_argument("--transaction-id", metavar="ID", help="the provider's own id")

    def handle(self, source: str, **options: Any) -> None:
        ids = {name: options[name] or "" for name in asking.IDS}
        lookup = asking.ask(Actor.cli(), sources.named(source), timezone.now(), None, **ids)
        for _ in steps(lookup, asking.step, self.stderr.write):
            pass
        said = text.answer(lookup)[1]
        if lookup.answer in (None, Answer.UNASKABLE):
            raise ActionError(said)
        self.stdout.write(said)
        for payment in asking.payments_found(lookup):
            amount = "unknown amount" if payment.amount is None else f"{payment.currency} {money.plain(payment.amount)}"
            self.stdout.write(f"Payment {payment.pk}: {payment.kind}, {payment.state}, {amount}.")
