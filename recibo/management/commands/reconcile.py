import sys
from collections.abc import Iterable
from contextlib import nullcontext
from dataclasses import asdict
from pathlib import Path
from typing import Any

from django.core.management import BaseCommand, CommandParser
from django.utils import timezone

from dashboard.common.writers import write_csv, write_xlsx
from dashboard.reconciliations.text import reports, terminal, wording
from ingest.actions.audit import Actor
from ingest.actions.errors import ActionError
from ingest.actions.reconciliation.uploads import reconcile, remembered_choices
from ingest.actions.sources import named
from ingest.models.reconciliations import Reconciliation
from ingest.rules.ledger.limits import MAX_BYTES, LedgerRefused
from recibo.management import ledger_flags
from recibo.management.arguments import day
from recibo.management.progress import progress_bar


class Command(BaseCommand):
    help = "Compare a ledger file with payments. Exits 0 if all matched, 1 if not, and 2 if the file is refused."

    def add_arguments(self, parser: CommandParser) -> None:
        add = parser.add_argument
        add("file", type=Path, help="CSV, TSV, XLSX, XLS, ODS or a list of ids; - for standard input")
        add("--source", action="append", required=True, help="repeat it for several")
        add("--from", dest="since", type=day, metavar="DAY", help="the period's first local day, as 2026-11-01")
        add("--to", dest="until", type=day, metavar="DAY", help="its last")
        add("--format", choices=["text", "json", "csv", "xlsx"], default="text")
        add("--output", type=Path, metavar="FILE", help="in place of standard output")
        add("--save", action="store_true", help="use the remembered choices, keep the file, and open its differences")
        ledger_flags.add_to(parser)
        parser.set_defaults(basis=None)  # So that a remembered basis gives way only to one that was asked for.

    def handle(self, *args: Any, file: Path, output: Path | None, **options: Any) -> None:
        if options["format"] == "xlsx" and not output and sys.stdout.isatty():
            raise ActionError("A workbook needs --output FILE, or a redirection.")
        if output and output.exists() and file.exists() and output.samefile(file):
            raise ActionError("--output would overwrite the ledger.")
        reconciliation = self.reconcile(file, options)
        if unread := reconciliation.reading["other_sheets"]:
            self.stderr.write(f"Sheets not read: {', '.join(unread)}. --sheet chooses.")
        for doubt in wording.doubts(reconciliation) if options["format"] != "text" or output else ():
            self.stderr.write(f"Warning: {doubt}")
        with output.open("wb") if output else nullcontext(sys.stdout.buffer) as stream:
            stream.writelines(render(reconciliation, options["format"]))
            stream.flush()
        if reconciliation.differences:
            sys.exit(1)

    def reconcile(self, file: Path, options: dict[str, Any]) -> Reconciliation:
        sources = [named(name) for name in options["source"]]
        with nullcontext(sys.stdin.buffer) if file == Path("-") else file.open("rb") as stream:
            data = stream.read(MAX_BYTES + 1)
        period = options["since"], options["until"]
        with progress_bar() as bar:
            task = bar.add_task("Reconciling", total=100)
            try:
                choices = ledger_flags.choices(options)
                if options["save"]:
                    given = {name: value for name, value in asdict(choices).items() if value or type(value) is int}
                    given |= {"net": choices.net} if options["basis"] else {}
                    choices = remembered_choices(data, sources, given)
                return reconcile(
                    Actor.cli(),
                    file.name,
                    data,
                    sources,
                    choices,
                    period,
                    timezone.now(),
                    lambda percent: bar.update(task, completed=percent),
                    save=options["save"],
                )
            except LedgerRefused as refused:
                raise ActionError(ledger_flags.refusal(refused)) from refused


def render(reconciliation: Reconciliation, form: str) -> Iterable[bytes]:
    if form in ("text", "json"):
        return map(str.encode, (terminal.as_text if form == "text" else reports.as_json)(reconciliation))
    sheets = reports.as_sheets(reconciliation, reconciliation.lines.all())
    return write_xlsx(sheets) if form == "xlsx" else write_csv(sheets[0])
