from pathlib import Path
from typing import Any

from django.core.management import BaseCommand, CommandParser

from ingest.actions import people
from ingest.actions.audit import Actor
from ingest.actions.scopes import scope_named
from ingest.models.people import Role
from ingest.rules.content import storable
from recibo.management.secret_files import read_secret


class Command(BaseCommand):
    help = "Add a user, or reset a password."

    def add_arguments(self, parser: CommandParser) -> None:
        actions = parser.add_subparsers(dest="action", required=True)
        add = actions.add_parser("add", help="add a user")
        add.add_argument("--role", required=True, choices=Role.values)
        add.add_argument("--email", default="", help="lets the user sign in through OpenID Connect")
        add.add_argument("--source", action="append", type=storable, help="see only this source; may be repeated")
        reset = actions.add_parser("reset", help="set a new password and end the user's sessions")
        reset.add_argument("--second-factor", action="store_true", help="also remove the authenticator app")
        for action in (add, reset):
            action.add_argument("name", type=storable)
            action.add_argument("--password-file", required=True, type=Path, help="its final newline is dropped")

    def handle(self, action: str, name: str, password_file: Path, **options: Any) -> None:
        password = read_secret(password_file)
        if action == "add":
            people.add_user(
                Actor.cli(), name, options["role"], password, options["email"], scope_named(options["source"])
            )
            self.stdout.write(f"Added {name} as {options['role']}.")
            return
        user = people.user_named(name)
        people.reset_password(Actor.cli(), user, password)
        if options["second_factor"]:
            people.reset_second_factor(Actor.cli(), user)
        self.stdout.write(f"{user} has a new password.")
