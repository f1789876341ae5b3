"""A request to erase a person: its preview, its start, and its end if it is cancelled."""

from dataclasses import dataclass
from datetime import datetime

from django.db import connection, transaction
from django.db.models import Sum
from django.db.models.functions import Length
from django.utils.translation import gettext as _

from ingest.actions import audit, inbox
from ingest.actions.audit import Actor
from ingest.actions.erasers import deferring, digests, facts, ledgers, mentions, runs
from ingest.actions.errors import ActionError
from ingest.actions.privacy import finding, holds
from ingest.actions.reasons import required_reason
from ingest.actions.waking import wake
from ingest.models.deliveries import REFUSED, Delivery, Unread
from ingest.models.disputes import Proof
from ingest.models.erasures import RUNNING, WAITING, Erasure, Hold, Stage
from ingest.models.payments import Note, Payment
from ingest.models.reconciliations import LedgerFile
from ingest.models.runs import UNFINISHED

MOST_READ = 20_000  # Deliveries that a page reads for its preview, and
MOST_LEDGER_BYTES = 5 * 2**20  # the ledgers. The erasure itself reads all.
MOST_DETAILED = 10_000  # Payments.


@dataclass(frozen=True)
class Preview:
    found: finding.Found
    payments: list[int]  # The current ones.
    events: int
    refusals: list[int]
    notes: int
    attachments: int
    ledgers: int
    texts: int
    unfinished_runs: int
    kept_ids: int
    deferred: set[int]
    hold: Hold | None
    earlier: Erasure | None
    is_complete: bool

    @property
    def is_empty(self) -> bool:
        return not (self.found.payments or self.found.deliveries or self.ledgers or self.texts)

    @property
    def other_deliveries(self) -> int:
        return len(self.found.deliveries) - len(self.refusals)


def read_unread(now: datetime) -> None:
    """What has arrived so far. Later deliveries do not keep it reading."""
    last = Unread.objects.order_by("pk").values_list("pk", flat=True).last()
    while last and Unread.objects.filter(pk__lte=last).exists() and inbox.read_unread(now):
        pass


def preview(document: str, thorough: bool = False, quick: bool = False, may_be_unknown: bool = False) -> Preview:
    """`quick` is for a page. Unless `may_be_unknown`, it raises if the document is new to Recibo."""
    person = finding.person_of(document)
    found = finding.find(person, thorough, MOST_READ if quick else None)
    rows = list(found.payments)[-MOST_DETAILED:]
    events = list(deferring.events_of(rows).filter(erased_at=None).defer("part"))
    reads_ledgers = (
        not quick or LedgerFile.objects.aggregate(n=Sum(Length("data"), default=0))["n"] <= MOST_LEDGER_BYTES
    )
    current = Payment.with_merged.filter(id__any=found.payments).values_list("merged_into", "id")
    result = Preview(
        found,
        payments=sorted({merged_into or pk for merged_into, pk in current}),
        events=len(events),
        refusals=list(Delivery.objects.filter(REFUSED, id__any=found.deliveries).values_list("id", flat=True)),
        notes=Note.objects.filter(payment_id__any=rows).count(),
        attachments=Proof.objects.filter(payment_id__any=rows).count(),
        ledgers=len(ledgers.files_about(found.person)) if reads_ledgers else 0,
        texts=len(mentions.places(found.person)),
        unfinished_runs=runs.runs_of([event.pk for event in events], ()).filter(UNFINISHED).count(),
        kept_ids=facts.count_kept_ids(found.person, events),
        deferred=deferring.deferred(rows),
        hold=holds.hold_on(person),
        earlier=next(reversed(digests.erasures_of(person.documents)), None),
        is_complete=found.is_complete and reads_ledgers and not (quick and Unread.objects.exists()),
    )
    if result.is_empty and not result.earlier and not result.hold:
        finding.require_check_digits(document)
        if result.is_complete and not may_be_unknown:
            raise ActionError(_("Nothing is held under that document. Check it: nothing was erased."))
    return result


@transaction.atomic
def start(
    actor: Actor, seen: Preview, reason: str, now: datetime, thorough: bool = False, own: bool = False
) -> Erasure:
    """One of the same person that has not ended searches again, and no second one is made."""
    person, reason = seen.found.person, required_reason(reason)
    if seen.is_empty and seen.is_complete and not (seen.hold or seen.earlier):
        raise ActionError(_("Nothing is held under that document. Check it: nothing was erased."))
    if seen.found.is_own and not own:
        raise ActionError(_("This looks like your company's own document: erasing it erases many other people too."))
    with connection.cursor() as cursor:
        cursor.execute("SELECT pg_advisory_xact_lock(hashtextextended('recibo.erasure', 0))")
    same = Erasure.objects.filter(RUNNING | WAITING, stored_person__documents__contains=person.documents[:1])
    if erasure := same.first():
        same.filter(WAITING).update(stage=Stage.SEARCHING, is_thorough=thorough or erasure.is_thorough)
        erasure.refresh_from_db()
    else:
        erasure = Erasure.objects.create(
            **digests.keyed(person.documents),
            stored_person=person.to_json(),
            is_thorough=thorough,
            author=actor.name[:200],
            reason=holds.impersonal(reason, person),
            created_at=now,
        )
    audit.record(actor, "erasure.start", erasure, holds.impersonal(reason, person), payments=len(seen.payments))
    wake()
    return erasure


@transaction.atomic
def cancel(actor: Actor, erasure: Erasure, reason: str, now: datetime) -> None:
    """Of one that waits. What it has erased stays erased."""
    reason = holds.impersonal(required_reason(reason), erasure.person)
    waiting = Erasure.objects.filter(WAITING, pk=erasure.pk)
    if not waiting.update(stage=Stage.CANCELLED, stored_person=None, finished_at=now):
        raise ActionError(_("Only an erasure that is waiting can be cancelled."))
    audit.record(actor, "erasure.cancel", erasure, reason)
