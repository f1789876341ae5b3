from typing import Any

from django.core.management.base import BaseCommand, CommandParser
from django.utils import timezone

from ingest.actions.audit import Actor
from ingest.actions.privacy import access, requests


class Command(BaseCommand):
    help = "Print what is held about a person, as JSON, for their request of access. Nothing in it is masked."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("--document", required=True, help="a CPF, CNPJ, cédula or NIT")
        parser.add_argument("--reason", required=True, help="for the audit record")
        parser.add_argument("--thorough", action="store_true", help="read every stored delivery, which takes longer")

    def handle(self, document: str, reason: str, thorough: bool, **options: Any) -> None:
        requests.read_unread(now := timezone.now())
        preview = requests.preview(document, thorough, may_be_unknown=True)
        self.stdout.write(access.export(Actor.cli(), preview, reason, now).decode())
