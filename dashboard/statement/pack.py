"""A closed period as one workbook for the auditor."""

from collections.abc import Iterator
from typing import Any

from django.db.models import Q, QuerySet
from django.utils import timezone
from django.utils.translation import gettext as _

from dashboard.common.writers import Sheet
from dashboard.journal.tables import journal_sheet
from dashboard.lookups.text import checked
from dashboard.reconciliations.text import wording
from dashboard.statement import text
from dashboard.statement.sheets import statement_sheet
from ingest.actions import coverage
from ingest.actions.closing import reconciliations_of
from ingest.actions.lookups.wording import cannot_list
from ingest.actions.reconciliation.differences import open_differences
from ingest.actions.reconciliation.notes import Explanations
from ingest.models.changes import Change
from ingest.models.closings import Closing
from ingest.models.reconciliations import Difference


def pack(closing: Closing) -> list[Sheet]:
    source, days = closing.source, (closing.first_day, closing.through)
    return [
        Sheet(_("Closing"), ["name", "value"], list(_about(closing))),
        statement_sheet([source], *days),
        journal_sheet(booked(closing)),
        _reconciliations(closing),
        _differences(closing),
    ]


def booked(closing: Closing) -> QuerySet[Change]:
    changes = closing.source.changes.filter(day__range=(closing.first_day, closing.through))
    return changes.exclude(movement=None).order_by("day", "id")


def _about(closing: Closing) -> Iterator[tuple[str, Any]]:
    yield _("Source"), closing.source.name
    yield _("From"), closing.first_day
    yield _("To"), closing.through
    yield _("Time zone"), closing.source.time_zone
    yield _("Closed by"), closing.author
    yield _("When"), timezone.localtime(closing.closed_at)
    yield _("Reason"), closing.reason
    for sentence in text.loose_ends(closing.loose_ends).values() or [_("Nothing was still open.")]:
        yield _("Open at closing"), sentence
    days = coverage.days_of(closing.source, closing.first_day, closing.through)
    gaps = cannot_list(closing.source, coverage.gaps_of(closing.source, days))
    yield _("Checked against the provider"), " ".join([*checked(closing.source, days), gaps]).strip()
    reopened = Closing.objects.filter(source=closing.source).exclude(reopened_at=None)
    for earlier in reopened.filter(first_day__lte=closing.through, through__gte=closing.first_day).order_by("id"):
        yield _("Closed earlier by"), f"{earlier.author}: {earlier.reason}"
        yield _("When"), timezone.localtime(earlier.closed_at)
        yield _("Reopened by"), f"{earlier.reopened_by}: {earlier.reopening_reason}"
        yield _("When"), timezone.localtime(earlier.reopened_at)
    yield _("Exported"), timezone.localtime()


def _reconciliations(closing: Closing) -> Sheet:
    columns = ["id", _("File"), _("Sources"), _("Who"), _("When"), _("From"), _("To"), _("Basis"), "currency"]
    columns += [_("Ledger"), _("Provider"), _("Differences"), _("Warning")]
    rows = [
        (
            *(str(one.pk), one.name, ", ".join(sorted(map(str, one.sources.all()))), one.author),
            *(timezone.localtime(one.finished_at), one.first_day, one.last_day, wording.basis(one)),
            *(currency, totals.ledger, totals.provider, totals.differences, " ".join(wording.doubts(one))),
        )
        for one in reconciliations_of(closing.source, closing.first_day, closing.through).prefetch_related("sources")
        for currency, totals in one.totals.items()
    ]
    return Sheet(_("Reconciliations"), columns, rows, unmasked={"id"})


def _differences(closing: Closing) -> Sheet:
    """As they stand now: those of these days, and earlier ones that are still open."""
    still_open = open_differences(closing.source).values("pk")
    found = Difference.objects.filter(
        Q(day__gte=closing.first_day) | Q(pk__in=still_open), source=closing.source, day__lte=closing.through
    )
    explanations = Explanations([closing.source])
    columns = ["day", _("Reconciliation"), "external_id", "outcome", "currency", "expected", "actual", "difference"]
    columns += [_("Status"), _("Owner"), "explanation", _("Explained by"), _("When")]
    rows = []
    for one in found.select_related("line", "owner").order_by("day", "id").iterator():
        line = one.line
        row = [one.day, str(line.reconciliation_id), line.external_id, line.outcome, line.currency, line.expected]
        row += [line.actual, line.difference, str(wording.STANDINGS[one.standing][0]), one.owner and one.owner.username]
        notes = explanations.of(line)
        last = [notes[-1].author, timezone.localtime(notes[-1].created_at)] if notes else [None, None]
        rows.append([*row, " ".join(note.text for note in notes), *last])
    return Sheet(_("Differences"), columns, rows, unmasked={_("Reconciliation")})
