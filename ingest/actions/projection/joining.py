"""Joins a payment recorded by hand to the provider's own, before the same money is posted a second time."""

from dataclasses import replace

from ingest.models import bulk
from ingest.models.events import Event
from ingest.models.sources import Source
from ingest.rules import by_hand, identity
from ingest.rules.batch import PaymentBatch, PlacedEvent
from ingest.rules.origins import Origin
from ingest.rules.planning import Plan


def joined(source: Source, batch: PaymentBatch, plan: Plan) -> list[PlacedEvent]:
    """The events by hand that this plan confirms, each with a key of the provider's payment added to its own.

    A rebuild reads such an event without that key. It joins the same payment again, if that still has the key.
    """
    if not source.has_payments_by_hand or not (paid := list(filter(by_hand.may_confirm, plan.payments))):
        return []
    names = {name for payment in paid for name in by_hand.names_of(payment) if name}
    names |= {event.facts.external_id for event in batch.arrivals.values() if event.facts.origin == Origin.HAND}
    named = Event.objects.filter(origin=Origin.HAND, external_id__any=names).select_related("delivery")
    found = []
    for event in named.order_by("id"):
        entry = batch.arrivals.get(event.pk) or event.entry
        if event.source_id != source.pk or entry.facts.keys[1:]:
            continue
        kept = event.facts.keys[1:]
        former = next((one for one in paid if kept and kept[0] in identity.keys(one.events)), None)
        if partner := former or by_hand.Entered.of(event.body).same_money(paid):
            paid.remove(partner)
            keys = [*entry.facts.keys, *(kept if former else partner.events[0].facts.keys[:1])]
            found.append(replace(entry, facts=replace(entry.facts, keys=keys)))
    return found


def store(source: Source, events: list[PlacedEvent]) -> None:
    bulk.update(Event, [{"id": one.id, **Event.columns(source, one.facts), **Event.placement(one)} for one in events])
