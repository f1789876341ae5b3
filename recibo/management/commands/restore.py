from pathlib import Path
from typing import Any

from django.conf import settings
from django.core.management import BaseCommand, CommandParser
from django.utils import timezone

from ingest.actions.audit import Actor
from ingest.actions.backups import restore
from recibo.management.commands.key import AFTER_LOSS
from recibo.management.readiness import require_supported_server
from recibo.management.secret_files import read_secret


class Command(BaseCommand):
    help = "Fill an empty database from a backup. It may come from other servers, or from an earlier version."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("file", type=Path, help="made by `recibo backup`")
        key = parser.add_mutually_exclusive_group()
        key.add_argument("--key-file", type=Path, help="holds the backup's key, if that is not this installation's")
        key.add_argument("--key-lost", action="store_true", help="restore everything but the encrypted secrets")

    def handle(self, *args: Any, file: Path, key_file: Path | None, key_lost: bool, **options: Any) -> None:
        require_supported_server()
        key = read_secret(key_file).strip() if key_file else settings.SECRET_KEY
        manifest = restore(file, None if key_lost else key, Actor.cli(), timezone.now())
        self.stdout.write(f"Restored {sum(manifest.rows.values()):,} rows, as they were at {manifest.made_at}.")
        if key_lost:
            self.stdout.write(AFTER_LOSS)
