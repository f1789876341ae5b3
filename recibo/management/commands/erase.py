from typing import Any

from django.core.management.base import BaseCommand, CommandParser
from django.utils import timezone

from dashboard.privacy import text
from ingest.actions.audit import Actor
from ingest.actions.errors import ActionError
from ingest.actions.privacy import finding, requests
from ingest.actions.reasons import required_reason
from ingest.models.erasures import Stage
from recibo.management.erasures import carry_out, certificate


class Command(BaseCommand):
    help = "Erase a person's data from every table. Ids, amounts, states and the journal stay."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("--document", required=True, help="a CPF, CNPJ, cédula or NIT")
        parser.add_argument("--reason", default="", help="required, except with --dry-run")
        parser.add_argument("--dry-run", action="store_true", help="say what was found, and erase nothing")
        parser.add_argument("--thorough", action="store_true", help="read every stored delivery, which takes longer")
        parser.add_argument("--own", action="store_true", help="go on even if it looks like the company's own document")

    def handle(self, document: str, reason: str, dry_run: bool, thorough: bool, own: bool, **options: Any) -> None:
        finding.person_of(document)
        if not dry_run:
            required_reason(reason)
        requests.read_unread(timezone.now())
        preview = requests.preview(document, thorough)
        if preview.is_empty and (earlier := preview.earlier) and earlier.stage == Stage.FINISHED:
            self.stdout.write(f"Nothing more is held: this person is already erased.\n{certificate(earlier)}")
        elif dry_run:
            found = [f"  {label}: {count:,}" for label, count in text.found(preview)]
            self.stdout.write("\n".join(["Found:", *found, *text.warnings(preview), "Nothing was erased."]))
        elif preview.found.is_own and not own:
            raise ActionError("This looks like your company's own document. To erase it all the same, add --own.")
        else:
            carry_out(erasure := requests.start(Actor.cli(), preview, reason, timezone.now(), thorough, own))
            self.stdout.write(f"{certificate(erasure)}\n{text.BEYOND_REACH}")
