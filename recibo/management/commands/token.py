from typing import Any

from django.core.management import BaseCommand, CommandParser

from ingest.actions import people
from ingest.actions.audit import Actor
from ingest.models.people import Role


class Command(BaseCommand):
    help = "Add a token for the API and /metrics. It is printed once, alone on standard output."

    def add_arguments(self, parser: CommandParser) -> None:
        add = parser.add_subparsers(dest="action", required=True).add_parser("add", help="add a token")
        add.add_argument("name")
        add.add_argument("--role", required=True, choices=Role.values)

    def handle(self, name: str, role: str, **options: Any) -> None:
        self.stdout.write(people.add_token(Actor.cli(), name, role))
