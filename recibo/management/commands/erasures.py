from pathlib import Path
from typing import Any

from django.core.management.base import BaseCommand, CommandParser
from django.utils import timezone

from ingest.actions import audit
from ingest.actions.audit import Actor
from ingest.actions.privacy import listing, requests
from ingest.models.erasures import RUNNING, Erasure
from recibo.management.erasures import carry_out, certificate
from recibo.management.secret_files import read_secret


class Command(BaseCommand):
    help = "List the erasures as keyed digests, or apply such a list again after restoring an older backup."

    def add_arguments(self, parser: CommandParser) -> None:
        actions = parser.add_subparsers(dest="action", required=True)
        actions.add_parser("list", help="print one line of JSON for each; it holds no personal data")
        apply = actions.add_parser("apply", help="erase again the people of a list")
        apply.add_argument("file", type=Path, help="what `recibo erasures list` printed")
        apply.add_argument("--key-file", type=Path, help="holds the key of that time, if it has changed since")

    def handle(self, action: str, **options: Any) -> None:
        if action == "apply":
            self._apply(options["file"], options["key_file"])
            return
        lines, lost = listing.lines()
        audit.record(Actor.cli(), "erasure.export", erasures=len(lines), lost=lost)
        for line in lines:
            self.stdout.write(line)
        if lost:
            self.stderr.write(f"Left out, because their digests were lost with the key: {lost:,}.")

    def _apply(self, file: Path, key_file: Path | None) -> None:
        entries = listing.read(file.read_bytes(), read_secret(key_file).strip() if key_file else None)
        requests.read_unread(now := timezone.now())
        new = listing.apply(Actor.cli(), entries, now)
        for erasure in Erasure.objects.filter(RUNNING, reference__in=[entry.reference for entry in entries]):
            carry_out(erasure)
            self.stdout.write(certificate(erasure))
        absent = sum(not erasure.stored_person for erasure in new)
        self.stdout.write(
            f"Listed: {len(entries):,}. Applied now: {len(new) - absent:,}. Of people who are not here: {absent:,}. "
            f"Known already: {len(entries) - len(new):,}."
        )
