from pathlib import Path
from typing import Any

from django.conf import settings
from django.core.management import BaseCommand, CommandParser
from django.utils import timezone

from ingest.actions import secret_key
from ingest.actions.audit import Actor
from ingest.actions.errors import ActionError
from recibo.embedded.folder import DataFolder, generate_key
from recibo.management.readiness import require_migrated
from recibo.management.secret_files import read_secret

AFTER_LOSS = (
    "Every source's secrets are retired: add them again, then run `recibo reverify`. Every destination is paused and "
    "needs its URL and a new secret. Users must set up their authenticator apps again. No event or payment is lost."
)


class Command(BaseCommand):
    help = "Rotate the key that encrypts stored secrets, or go on without a lost one. Stop Recibo first."

    def add_arguments(self, parser: CommandParser) -> None:
        actions = parser.add_subparsers(dest="action", required=True)
        rotate = actions.add_parser("rotate", help="encrypt the secrets with a new key, which signs everybody out")
        rotate.add_argument("--new-key-file", type=Path, help="needed if the key is set in RECIBO_SECRET_KEY")
        reset = actions.add_parser("reset", help="give up the secrets, whose key is lost", description=AFTER_LOSS)
        reset.add_argument("--reason", required=True, help="for the audit record")

    def handle(self, *args: Any, action: str, **options: Any) -> None:
        require_migrated()
        folder = DataFolder()
        if action == "reset":
            secret_key.reset(Actor.cli(), options["reason"], timezone.now())
            self.stdout.write(AFTER_LOSS)
            return
        given = read_secret(options["new_key_file"]).strip() if options["new_key_file"] else None
        if folder.keeps_key:
            rotate_in_folder(folder, given)
            self.stdout.write(f"The new key is in {folder.key_file}. The old one, for earlier backups, is beside it.")
        elif given is None:
            raise ActionError("The key is set in RECIBO_SECRET_KEY, so name a file with the new one in --new-key-file.")
        else:
            secret_key.rotate(Actor.cli(), given)
            self.stdout.write("Now set RECIBO_SECRET_KEY to the new key. Earlier backups still need the old one.")


def rotate_in_folder(folder: DataFolder, given: str | None) -> None:
    """The new key is on disk before the database takes it, so a rotation that was cut short can be finished."""
    pending = folder.key_file.with_suffix(".new")
    if not (pending.exists() and secret_key.fits(read_secret(pending))):
        secret_key.require_right_key()
        new_key = generate_key() if given is None else given
        folder.write(pending, f"{new_key}\n")
        secret_key.rotate(Actor.cli(), new_key)
    folder.write(folder.key_file.with_suffix(f".until-{timezone.now():%Y%m%dT%H%M%SZ}"), f"{settings.SECRET_KEY}\n")
    pending.replace(folder.key_file)
