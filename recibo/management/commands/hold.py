from typing import Any

from django.core.management.base import BaseCommand, CommandParser
from django.utils import timezone

from ingest.actions.audit import Actor
from ingest.actions.privacy import finding, holds
from ingest.models.erasures import Hold


class Command(BaseCommand):
    help = "Place or lift a legal hold. It defers a person's erasure, whether by request or by age."

    def add_arguments(self, parser: CommandParser) -> None:
        actions = parser.add_subparsers(dest="action", required=True)
        for action in (actions.add_parser("add", help="place one"), actions.add_parser("remove", help="lift one")):
            action.add_argument("--document", required=True, help="a CPF, CNPJ, cédula or NIT")
            action.add_argument("--reason", required=True, help="for the audit record")
        actions.add_parser("list", help="list them, with their documents masked")

    def handle(self, action: str, document: str = "", reason: str = "", **options: Any) -> None:
        if action == "add":
            hold, count = holds.add(Actor.cli(), document, reason, timezone.now())
            kept = f"Payments that it keeps: {count:,}." if count else "No payment has that document yet: check it."
            self.stdout.write(f"Legal hold {hold} is in place. {kept}")
        elif action == "remove":
            holds.remove(Actor.cli(), holds.hold_on(finding.person_of(document)), reason)
            self.stdout.write("The hold is lifted. A worker takes up any erasure that was waiting for it.")
        else:
            for hold in Hold.objects.order_by("id"):
                self.stdout.write(f"{hold}\t{hold.shown}\t{hold.created_at:%Y-%m-%d}\t{hold.author}\t{hold.reason}")
