from pathlib import Path
from typing import Any

from django.conf import settings
from django.core.management import BaseCommand, CommandParser
from django.db import transaction

from ingest.actions import sources
from ingest.actions.audit import Actor
from ingest.actions.source_options import set_options
from ingest.providers import PROVIDERS
from recibo.management import source_api, source_options
from recibo.management.secret_files import read_secret


class Command(BaseCommand):
    help = "Add a source, or give one another secret, an option or the credentials of its provider's API."

    def add_arguments(self, parser: CommandParser) -> None:
        actions = parser.add_subparsers(dest="action", required=True)
        add = actions.add_parser("add", help="add a source and print its URL")
        add.add_argument("--provider", required=True, choices=sorted(PROVIDERS))
        add_secret = actions.add_parser("add-secret", help="add a secret; the others stay active")
        for action in (add, add_secret):
            action.add_argument("name")
            action.add_argument("--secret-file", required=True, type=Path, help="its final newline is dropped")
        set_ = actions.add_parser("set", help="change the settings that its provider defines")
        set_.add_argument("name")
        source_options.add_argument(add, required=False)
        source_options.add_argument(set_, required=True)
        source_api.add_arguments(actions.add_parser("set-api", help="let Recibo ask the provider's API"))

    def handle(self, action: str, name: str, **options: Any) -> None:
        if action == "set-api":
            self.stdout.write(source_api.set_api(sources.named(name), **options))
            return
        if action == "set":
            set_options(Actor.cli(), sources.named(name), source_options.read(options["option"]))
            self.stdout.write(f"Saved. `recibo reverify {name}` recovers what was refused before.")
            return
        secret = read_secret(options["secret_file"])
        if action == "add":
            with transaction.atomic():
                source = sources.add_source(Actor.cli(), name, options["provider"], secret)
                set_options(Actor.cli(), source, source_options.read(options["option"]))
            self.stdout.write(f"Added {name}. Register this URL with {source.rules.label}:")
            self.stdout.write(f"{settings.RECIBO_WEBHOOK_URL or 'https://<your host>'}{source.path}")
        else:
            sources.add_secret(Actor.cli(), source := sources.named(name), secret)
            self.stdout.write(f"The secret is active. `recibo reverify {name}` recovers what was refused without it.")
        for doubt in sources.doubts(source, secret):
            self.stderr.write(doubt)
