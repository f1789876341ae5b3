"""Checks a source's quarantine again, with today's secrets and each delivery's own time of receipt.

A delivery that passes is marked unread, so the inbox makes it an event by the usual rules for duplicates.
"""

from collections import Counter
from collections.abc import Iterator
from datetime import datetime
from itertools import accumulate

from django.db import transaction
from django.db.models import F, Max, Q, QuerySet
from django.db.models.functions import Coalesce, Greatest
from django.utils.translation import gettext as _

from ingest.actions import quarantine
from ingest.actions.audit import Actor, record
from ingest.actions.errors import ActionError
from ingest.actions.reasons import required_reason
from ingest.actions.waking import wake
from ingest.models import bulk
from ingest.models.deliveries import Delivery, Recovery, Unread
from ingest.models.sources import Source
from ingest.rules.signatures import Verdict

BATCH = 500
BODIES_AT_ONCE = 25
SAMPLE = 25
SAMPLE_BYTES = 2**20  # The smallest are tried first. A genuine delivery is seldom large.


def preview(source: Source, now: datetime) -> Recovery:
    """The counts that `start` would end with. Nothing is saved."""
    recovery = Recovery(source=source, created_at=now)
    for _delivery, verdict, _secret_id in _verify(source, _remaining(recovery)):
        _count(recovery, verdict)
    return recovery


def is_worthwhile(source: Source) -> bool:
    """Whether some refusal would pass now, with no recovery under way.

    Forgeries may follow the genuine ones. So besides the latest it tries those just before the newest secret was
    added, and the oldest.
    """
    refusals = quarantine.well_formed(source).exclude(verdict=Verdict.ERROR)  # A plug-in may hang on each again.
    if not refusals.exists() or source.recoveries.filter(finished_at=None).exists():
        return False
    samples = [refusals.reverse(), refusals]
    if added := source.secrets.aggregate(at=Max("created_at"))["at"]:
        samples.append(refusals.filter(received_at__lte=added).reverse())
    sampled = sorted({row for sample in samples for row in sample.values_list(Coalesce("charge", 0), "pk")[:SAMPLE]})
    before = accumulate((charge for charge, _pk in sampled), initial=0)
    chosen = [pk for (_charge, pk), total in zip(sampled, before, strict=False) if total < SAMPLE_BYTES]
    verdicts = (verdict for _one, verdict, _secret in _verify(source, refusals.filter(pk__in=chosen)))
    return next((one for one in verdicts if one in (Verdict.VERIFIED, Verdict.ERROR)), None) == Verdict.VERIFIED


@transaction.atomic
def start(actor: Actor, source: Source, now: datetime, accept_stale: bool = False, reason: str = "") -> Recovery:
    """Create a recovery for `step` to carry out. Two at once do no harm: a delivery is recovered under its lock."""
    recovery = _create(actor, source, now, accept_stale, reason)
    recovery.total = _remaining(recovery).count()
    recovery.save()
    action = "recovery.accept_stale" if accept_stale else "recovery.start"
    record(actor, action, source, recovery.reason, recovery_id=recovery.pk, deliveries=recovery.total)
    wake()
    return recovery


@transaction.atomic
def accept_stale(actor: Actor, delivery: Delivery, reason: str, now: datetime) -> None:
    """Let in one delivery that is authentic but late. Its HMAC is checked again, and must match an active secret."""
    recovery = _create(actor, delivery.source, now, True, reason)
    _check(recovery, _remaining(recovery).filter(pk=delivery.pk))
    if not recovery.recovered:
        raise ActionError(_("Only a stale delivery whose signature matches an active secret can be accepted."))
    recovery.total, recovery.finished_at = 1, now
    recovery.save()
    record(actor, "delivery.accept_stale", delivery, recovery.reason, source=delivery.source.name)


@transaction.atomic
def step(recovery: Recovery, now: datetime) -> bool:
    """Check the next batch, under the recovery's lock. Refreshes `recovery`, and returns whether more is left."""
    recovery.refresh_from_db(from_queryset=Recovery.objects.select_for_update())
    if not recovery.finished_at:
        if not _check(recovery, _remaining(recovery)):
            recovery.finished_at = now
        recovery.save()
    return not recovery.finished_at


def unverified_event_ids(source: Source) -> QuerySet[Delivery, str]:
    """The Event-Ids in the quarantine that no verified delivery has had. The provider can replay by them."""
    claims = source.deliveries.filter(claimed_event_id__isnull=False)
    refused = claims.exclude(verdict=Verdict.VERIFIED).values_list("claimed_event_id", flat=True)
    verified = claims.filter(verdict=Verdict.VERIFIED).values_list("claimed_event_id", flat=True)
    return refused.difference(verified).order_by("claimed_event_id")  # type: ignore[return-value]


def _create(actor: Actor, source: Source, now: datetime, accepts_stale: bool, reason: str) -> Recovery:
    return source.recoveries.create(
        accepts_stale=accepts_stale,
        requested_by=actor.name[:200],
        reason=required_reason(reason) if accepts_stale or reason.strip() else "",
        created_at=now,
    )


def _remaining(recovery: Recovery) -> QuerySet[Delivery]:
    deliveries = quarantine.held(recovery.source).filter(received_at__lte=recovery.created_at, erased_at=None)
    if recovery.accepts_stale:
        deliveries = deliveries.filter(verdict=Verdict.STALE)
    if time := recovery.after_time:
        deliveries = deliveries.filter(Q(received_at__gt=time) | Q(id__gt=recovery.after_id), received_at__gte=time)
    return deliveries


def _check(recovery: Recovery, deliveries: QuerySet[Delivery]) -> bool:
    """Verify a batch again, and say whether more may be left. The row locks keep expiry and other recoveries off it."""
    before, ended_early = recovery.checked, False
    changes: list[tuple[Delivery, Verdict, int | None]] = []
    for delivery, verdict, secret_id in _verify(recovery.source, deliveries.select_for_update()[:BATCH]):
        if recovery.accepts_stale and verdict == Verdict.STALE:
            verdict = Verdict.VERIFIED
        _count(recovery, verdict)
        recovery.after_time, recovery.after_id = delivery.received_at, delivery.pk
        is_news = verdict in (Verdict.VERIFIED, Verdict.STALE) or delivery.verdict == Verdict.ERROR
        if is_news and verdict != delivery.verdict:
            changes.append((delivery, verdict, secret_id))
        if ended_early := verdict == Verdict.ERROR:  # Each may take seconds, and a step must stay short.
            break
    _apply(recovery, changes)
    return ended_early or recovery.checked - before == BATCH


def _verify(source: Source, deliveries: QuerySet[Delivery]) -> Iterator[tuple[Delivery, Verdict, int | None]]:
    verifier = source.verifier()
    for delivery in deliveries.iterator(BODIES_AT_ONCE):
        verified = verifier.verify(
            delivery.headers, bytes(delivery.body), delivery.address, delivery.received_at.timestamp()
        )
        del delivery.headers, delivery.body  # A batch of the largest would not fit in memory.
        yield delivery, *verified


def _count(recovery: Recovery, verdict: Verdict) -> None:
    recovery.checked += 1
    recovery.recovered += verdict == Verdict.VERIFIED
    recovery.stale += verdict == Verdict.STALE


def _apply(recovery: Recovery, changes: list[tuple[Delivery, Verdict, int | None]]) -> None:
    source = recovery.source
    rows = [
        {
            "id": delivery.pk,
            "verdict": verdict,
            "first_verdict": delivery.first_verdict or delivery.verdict,
            "secret_id": secret_id,
            "recovery_id": recovery.pk,
        }
        for delivery, verdict, secret_id in changes
    ]
    bulk.update(Delivery, rows)
    freed = [delivery for delivery, verdict, _secret_id in changes if verdict == Verdict.VERIFIED]
    bulk.insert(Unread, [{"delivery_id": delivery.pk, "source_id": source.pk} for delivery in freed])
    quarantine.release(source, freed)
    _move_tallies(source, changes)
    if freed:
        wake()


def _move_tallies(source: Source, changes: list[tuple[Delivery, Verdict, int | None]]) -> None:
    moves = Counter[tuple[datetime, str]]()
    for delivery, verdict, _secret_id in changes:
        moves[delivery.hour, str(delivery.verdict)] -= 1
        if verdict != Verdict.VERIFIED:  # The inbox counts those.
            moves[delivery.hour, verdict] += 1
    for (hour, word), count in sorted(moves.items()):  # The order in which the endpoint locks them.
        tally, _created = source.tallies.get_or_create(hour=hour, verdict=word)
        source.tallies.filter(pk=tally.pk).update(deliveries=Greatest(F("deliveries") + count, 0))
