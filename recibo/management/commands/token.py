from typing import Any

from django.core.management import BaseCommand, CommandParser

from ingest.actions.audit import Actor
from ingest.actions.people import user_named
from ingest.actions.scopes import scope_named
from ingest.actions.tokens import add_token
from ingest.models.people import Role
from ingest.rules.content import storable


class Command(BaseCommand):
    help = "Add a token for the API and /metrics. It is printed once, alone on standard output."

    def add_arguments(self, parser: CommandParser) -> None:
        add = parser.add_subparsers(dest="action", required=True).add_parser("add", help="add a token")
        add.add_argument("name")
        add.add_argument("--role", required=True, choices=Role.values)
        add.add_argument("--source", action="append", type=storable, help="see only this source; may be repeated")
        add.add_argument("--owner", type=storable, help="the user with whom the token stops")
        add.add_argument("--days", type=int, help="days until it expires; by default it never does")

    def handle(
        self, name: str, role: str, source: list[str] | None, owner: str | None, days: int | None, **_: Any
    ) -> None:
        user = None if owner is None else user_named(owner)
        self.stdout.write(add_token(Actor.cli(), name, role, scope_named(source), user, days))
