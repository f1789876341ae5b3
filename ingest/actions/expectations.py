"""Takes the customer's word that a payment should come, and takes it back."""

from datetime import datetime
from decimal import Decimal

from django.db.models import QuerySet
from django.utils.translation import gettext as _

from ingest.actions import audit, projection
from ingest.actions.audit import Actor
from ingest.actions.errors import ActionError
from ingest.actions.projection import expecting
from ingest.models.events import Event
from ingest.models.expectations import Expectation, UnannouncedPayout
from ingest.models.sources import Source
from ingest.rules import search_input
from ingest.rules.expectations import Status


class ExpectationConflict(ActionError):
    pass


def announce(
    actor: Actor,
    source: Source,
    now: datetime,
    *,
    external_id: str,
    direction: str,
    amount: Decimal,
    due_at: datetime,
    not_before: datetime | None = None,
) -> tuple[Expectation, bool]:
    """The expectation, and whether it is new. Its row says who announced it: one a payout would flood the audit."""
    terms = {"direction": direction, "amount": amount, "due_at": due_at, "not_before": not_before}
    with projection.writing(source):
        named = Expectation.objects.filter(external_id=external_id, cancelled_at=None).order_by("-id")
        standing = [one for one in named if one.source_id == source.pk]
        for one in standing:
            if all(getattr(one, name) == value for name, value in terms.items()):
                return one, False
        if unmet := next((one for one in standing if one.stored_status != Status.MET), None):
            text = _("Expectation %(id)s has this external_id and other terms, and is not met. Cancel it first.")
            raise ExpectationConflict(text % {"id": unmet.pk})
        new = source.expectations.create(
            external_id=external_id, created_at=now, announced_by=actor.name[:200], **terms
        )
        expecting.refresh(source, [external_id], now)
        new.refresh_from_db(fields=["stored_status", "payment"])
    return new, True


def cancel(actor: Actor, expectation: Expectation, now: datetime, reason: str = "") -> None:
    """Cancelling twice does nothing more."""
    source = expectation.source
    with projection.writing(source):
        expectation.refresh_from_db()
        if expectation.stored_status == Status.MET:
            raise ExpectationConflict(_("Its payment has settled, so this expectation cannot be cancelled."))
        if not expectation.cancelled_at:
            audit.record(actor, "expectation.cancel", expectation, reason, was=expectation.status_at(now))
            expectation.cancelled_at, expectation.stored_status, expectation.payment = now, Status.CANCELLED, None
            expectation.save()
            expecting.refresh(source, [expectation.external_id], now)


def expect_every_payout(actor: Actor, source: Source, wanted: bool, now: datetime) -> None:
    """It holds for the payouts that begin from now on."""
    with projection.writing(source):
        if wanted != bool(source.expects_payouts_since):
            source.expects_payouts_since = now if wanted else None
            source.save(update_fields=["expects_payouts_since"])
            UnannouncedPayout.objects.filter(source=source).delete()
            audit.record(actor, "source.expect_payouts" if wanted else "source.stop_expecting", source)


def unread_news(expectation: Expectation) -> list[Event]:
    """The latest events under its id that joined no payment. One of them may be the settlement that it waits for."""
    events = Event.objects.filter(external_id=expectation.external_id, payment=None, source=expectation.source)
    return list(events.order_by("-id")[:3]) if expectation.stored_status == Status.WAITING else []


def unmet_with_id(text: str) -> QuerySet[Expectation]:
    """For the search box: those whose external_id is the text, or is in it."""
    text = search_input.tidy(text)
    ids = {text, "".join(text.split()), *search_input.spellings(text[:300])}
    ids |= {one for one in search_input.possible_ids(text) if not one.isdigit()}
    return Expectation.objects.filter(external_id__any=ids).exclude(stored_status=Status.MET).order_by("-id")
