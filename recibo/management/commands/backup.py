from pathlib import Path
from typing import Any

from django.conf import settings
from django.core.management import BaseCommand, CommandParser
from django.utils import timezone

from ingest.actions.audit import Actor
from ingest.actions.backups import back_up
from ingest.actions.secret_key import fingerprint
from recibo.embedded.folder import DataFolder


class Command(BaseCommand):
    help = "Write all data to one file, while Recibo keeps running. The key is not in it: keep a copy of that apart."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("file", type=Path, help="a new file, such as recibo.zip")

    def handle(self, *args: Any, file: Path, **options: Any) -> None:
        manifest = back_up(file, Actor.cli(), timezone.now())
        folder = DataFolder()
        key = folder.key_file if folder.keeps_key else "RECIBO_SECRET_KEY"
        self.stdout.write(f"Wrote {sum(manifest.rows.values()):,} rows to {file}.")
        if manifest.key_fingerprint == fingerprint(settings.SECRET_KEY):
            self.stdout.write(f"Restoring its secrets takes the key in {key}. Keep a copy apart from the backup.")
        else:
            self.stderr.write(f"Restoring its secrets takes this database's key, which is not the one in {key}.")
