"""Uploaded ledgers, and what their results quote. A result's outcomes and amounts stay."""

from collections.abc import Callable, Iterator
from datetime import datetime

from django.db.models import QuerySet

from ingest.actions.erasers.mentions import erase_in
from ingest.actions.reconciliation import uploads
from ingest.models.reconciliations import Difference, LedgerFile, Line, ManualMatch, Reconciliation, Stage
from ingest.rules.ledger.files import open_sheets
from ingest.rules.ledger.limits import LedgerRefused
from ingest.rules.ledger.workbooks import OLE, ZIP
from ingest.rules.matching import Outcome
from ingest.rules.persons import Person


def files_about(person: Person) -> list[int]:
    """The ids of the reconciliations whose file mentions the person."""
    files = LedgerFile.objects.values_list("pk", "data").iterator(1)
    return [pk for pk, data in files if any(map(person.is_mentioned_in, _texts(bytes(data))))]


def texts() -> Iterator[str]:
    return (
        text for data in LedgerFile.objects.values_list("data", flat=True).iterator(1) for text in _texts(bytes(data))
    )


def make_waiting(ids: list[int], now: datetime) -> bool:
    """A reconciliation that is under way needs its file. Returns whether none is left that does."""
    waiting = Reconciliation.objects.filter(pk__any=ids, stage=Stage.QUEUED)
    for reconciliation in waiting.all():
        uploads.make(reconciliation, now)
    return not waiting.exists()


def erase_files(reconciliations: QuerySet[Reconciliation]) -> int:
    """A workbook cannot be edited safely, so the whole file goes, and with it an upload that has no result."""
    count = LedgerFile.objects.filter(reconciliation__in=reconciliations.exclude(stage=Stage.QUEUED)).delete()[0]
    reconciliations.filter(stage__in=uploads.UNFINISHED).delete()
    return count


def erase_lines(person: Person, stand_in: Callable[[str], str]) -> int:
    """A row that met no payment may have a name where its id should be. Different ids must stay different."""
    ids = list(Reconciliation.objects.values_list("pk", flat=True))
    lines = Line.objects.filter(reconciliation_id__any=ids, outcome__in=[Outcome.UNREADABLE, Outcome.ONLY_IN_LEDGER])
    count = erase_in(lines, ["problems", "sheet", "end_to_end_id"], person)
    for pk, *names in list(lines.filter(payment_ids=[]).values_list("pk", "external_id", "other_name")):
        for column, name in zip(("external_id", "other_name"), names, strict=True):
            if name and person.is_mentioned_in(name) and not ManualMatch.objects.filter(external_id=name).exists():
                count += lines.filter(pk=pk).update(**{column: stand_in(name)})
                Difference.objects.filter(subject=name, line=pk).update(subject=stand_in(name))
    return count


def _texts(data: bytes) -> Iterator[str]:
    if not data.startswith((ZIP, OLE)):
        yield data.replace(b"\0", b"").decode(errors="replace")
        return
    try:
        for sheet in open_sheets(data):
            yield sheet.name
            yield from ("\t".join(map(str, cells)) for _line, cells in sheet.rows())
    except LedgerRefused:
        yield data.decode(errors="replace")
