"""A reconciliation's life: uploaded, confirmed, made by a worker; or made at once, for the command line."""

from collections.abc import Mapping, Sequence
from contextlib import closing
from dataclasses import asdict, replace
from datetime import date, datetime, timedelta
from typing import Any

from django.db import connections, transaction
from django.utils.translation import gettext as _

from ingest.actions.audit import Actor, record
from ingest.actions.errors import ActionError
from ingest.actions.reconciliation.comparing import Progress, compare, snapshot
from ingest.actions.reconciliation.differences import catch_up
from ingest.actions.waking import wake
from ingest.models.reconciliations import LedgerFile, Reconciliation, Stage
from ingest.models.sources import Source
from ingest.rules.content import storable
from ingest.rules.ledger.files import open_sheets
from ingest.rules.ledger.headers import Choices
from ingest.rules.ledger.limits import Cause, LedgerRefused
from ingest.rules.ledger.preview import signature_of

FILES_KEPT = timedelta(days=30)
MAX_ATTEMPTS = 3
UNFINISHED = (Stage.DRAFT, Stage.REFUSED)


def reconcile(
    actor: Actor,
    name: str,
    data: bytes,
    sources: Sequence[Source],
    choices: Choices,
    period: tuple[date | None, date | None],
    now: datetime,
    progress: Progress = lambda percent: None,
    save: bool = False,
) -> Reconciliation:
    """Do it all in this process. A refused file leaves nothing behind.

    Without `save` it is a trial: its file is not kept, its choices are not remembered, and it opens no differences.
    """
    signature = signature_of(open_sheets(data)) if save else ""
    with snapshot():
        reconciliation = _create(actor, name, sources, now, signature=signature, is_trial=not save)
        _confirm(actor, reconciliation, choices, period)
        compare(reconciliation, data, now, progress)
        if save:
            LedgerFile.objects.create(reconciliation=reconciliation, data=data)
    if save:
        catch_up(now, *sources)
    return reconciliation


def upload(actor: Actor, name: str, data: bytes, sources: Sequence[Source], now: datetime) -> Reconciliation:
    """Keep the file as a draft, with the choices that are remembered for its header."""
    signature = signature_of(open_sheets(data))
    with transaction.atomic():
        mapping = _remembered(signature, sources)
        reconciliation = _create(actor, name, sources, now, signature=signature, mapping=mapping)
        LedgerFile.objects.create(reconciliation=reconciliation, data=data)
        record(actor, "reconciliation.upload", reconciliation, bytes=len(data))
    return reconciliation


@transaction.atomic
def submit(
    actor: Actor,
    name: str,
    data: bytes,
    sources: Sequence[Source],
    given: Mapping[str, Any],
    period: tuple[date | None, date | None],
    now: datetime,
) -> Reconciliation:
    """Upload and start at once, with nobody to confirm the columns. `given` overrules what is remembered."""
    draft = upload(actor, name, data, sources, now)
    start(actor, draft, Choices(**draft.mapping | dict(given)), period)
    return Reconciliation.objects.get(pk=draft.pk)


def remembered_choices(data: bytes, sources: Sequence[Source], given: Mapping[str, Any]) -> Choices:
    """`given` holds those fields of Choices that overrule what is remembered. Columns and words do so singly."""
    stored = _remembered(signature_of(open_sheets(data)), sources)
    merged = {name: stored.get(name, {}) | given.get(name, {}) for name in ("columns", "meanings")}
    return Choices(**stored | dict(given) | merged)


def _remembered(signature: str, sources: Sequence[Source]) -> dict[str, Any]:
    """The choices last made for this header: for these sources, else for others of the same currencies."""
    alike = Reconciliation.objects.filter(signature=signature, stage=Stage.FINISHED).exclude(signature="")
    currencies = {source.rules.currency for source in sources}
    foreign = [source for source in Source.objects.all() if source.rules.currency not in currencies]
    alike = alike.exclude(sources__in=foreign).order_by("-id")
    for earlier in (alike.filter(sources__in=sources).first(), alike.first()):
        if earlier and {source.rules.currency for source in earlier.sources.all()} == currencies:
            return asdict(replace(earlier.choices, sheets=(), header_line=None))  # These change from month to month.
    return {}


@transaction.atomic
def start(actor: Actor, draft: Reconciliation, choices: Choices, period: tuple[date | None, date | None]) -> None:
    """Hand a draft to the workers. A second click finds it started, and does nothing."""
    unfinished = Reconciliation.objects.filter(pk=draft.pk, stage__in=UNFINISHED)
    if reconciliation := unfinished.select_for_update(no_key=True).first():
        _confirm(actor, reconciliation, choices, period)
        LedgerFile.objects.filter(pk=draft.pk).update(attempts=0, percent=0)
        wake()


@transaction.atomic
def repeat(actor: Actor, finished: Reconciliation, now: datetime) -> Reconciliation:
    """The same file and choices against today's payments and links, as a new reconciliation."""
    file = LedgerFile.objects.filter(reconciliation=finished).first()
    if not file:
        raise ActionError(_("This reconciliation's file is not kept. Upload it again."))
    again = _create(actor, finished.name, list(finished.sources.all()), now, signature=finished.signature)
    LedgerFile.objects.create(reconciliation=again, data=file.data)
    start(actor, again, finished.choices, (finished.since, finished.until))
    return again


@transaction.atomic
def discard(actor: Actor, draft: Reconciliation) -> None:
    reconciliation = Reconciliation.objects.filter(pk=draft.pk, stage__in=UNFINISHED).select_for_update().first()
    if not reconciliation:
        raise ActionError(_("This reconciliation has already started."))
    record(actor, "reconciliation.discard", reconciliation)
    reconciliation.delete()


def make(reconciliation: Reconciliation, now: datetime) -> None:
    """A worker's job, unless another has it. It commits whole, so after a kill it simply starts again."""
    with snapshot():
        waiting = Reconciliation.objects.filter(pk=reconciliation.pk, stage=Stage.QUEUED)
        if locked := waiting.select_for_update(skip_locked=True, no_key=True).first():
            _make(locked, now)
    catch_up(now, *reconciliation.sources.all())


def _make(reconciliation: Reconciliation, now: datetime) -> None:
    file = reconciliation.file
    # Progress must show, and attempts must count, although this transaction has not committed and may never do.
    with closing(connections.create_connection("default")) as aside, aside.cursor() as cursor:

        def progress(percent: int) -> None:
            cursor.execute(
                f"UPDATE {LedgerFile._meta.db_table} SET attempts = %s, percent = %s WHERE reconciliation_id = %s",
                [file.attempts + 1, percent, file.pk],
            )

        try:
            if file.attempts >= MAX_ATTEMPTS:
                raise LedgerRefused(Cause.KEEPS_FAILING)
            progress(1)
            compare(reconciliation, bytes(file.data), now, progress)
        except LedgerRefused as refusal:
            reconciliation.stage = Stage.REFUSED
            reconciliation.refusal = {"cause": refusal.cause, "details": refusal.details}
            reconciliation.save()


def forget_files(now: datetime) -> None:
    old = Reconciliation.objects.filter(created_at__lt=now - FILES_KEPT)
    old.filter(stage__in=UNFINISHED).delete()
    LedgerFile.objects.filter(reconciliation__in=old.filter(stage=Stage.FINISHED)).delete()


def _create(actor: Actor, name: str, sources: Sequence[Source], now: datetime, **more: object) -> Reconciliation:
    reconciliation = Reconciliation.objects.create(
        name=storable(name)[:200], author=actor.name[:200], created_at=now, **more
    )
    reconciliation.sources.set(sources)
    return reconciliation


def _confirm(
    actor: Actor, reconciliation: Reconciliation, choices: Choices, period: tuple[date | None, date | None]
) -> None:
    since, until = reconciliation.since, reconciliation.until = period
    if since and until and since > until:
        raise ActionError(_("The period ends before it begins."))
    reconciliation.mapping, reconciliation.stage = asdict(choices), Stage.QUEUED
    reconciliation.save()
    sources = [source.name for source in reconciliation.sources.all()]
    record(actor, "reconciliation.start", reconciliation, sources=sources, since=since, until=until, net=choices.net)
