"""Erasure on every built-in provider's samples."""

from datetime import timedelta

import pytest
from django.utils import timezone

from ingest.actions import inbox
from ingest.actions.lookups import sweeping
from ingest.actions.privacy import retention
from ingest.models.erasures import Stage
from ingest.models.events import Event
from ingest.models.payments import Payment
from ingest.providers import PROVIDERS
from ingest.rules import content
from ingest.rules.blanking import leaves
from ingest.rules.facts import UNDECIDED
from ingest.testing import samples
from tests.asking import DAY, NOW, sweep
from tests.db.actions.lookups.test_providers import FIRST, usual
from tests.erasing import books, erase, tables_with
from tests.histories import deliver, make_source, rebuild


def receive(source, bodies, at):
    for number, body in enumerate(bodies):
        deliver(source, content.encode(body), at, event_id=f"event-{number}")
    while inbox.read_unread(timezone.now()):
        pass


@pytest.mark.slow
@pytest.mark.parametrize("name", PROVIDERS)
def test_its_samples_lose_their_people_and_keep_their_money(db, settings, name):
    source, old = make_source("any", name), timezone.now() - timedelta(days=2)
    bodies = [body | {"remark": "Zuzu's flat"} for history in samples(name).values() for body in history]
    receive(source, bodies, old)
    Payment.objects.filter(dispute__in=UNDECIDED).update(dispute="closed")  # Or they would be deferred.
    events = list(Event.objects.all())
    people = {value for event in events for value in (*event.facts.names, *event.facts.documents)}
    people |= {text for body in bodies for _keys, text in leaves(body) if "@" in text} | {"Zuzu"}
    assert tables_with(*people)

    if named := next((event.facts for event in events if event.facts.documents), None):
        assert erase(named.documents[0]).stage == Stage.FINISHED
        assert tables_with(*named.documents[:1], *named.names[:1]) == {}
    settings.RECIBO_RETAIN_DAYS, before = 1, books()
    while retention.erase_old(timezone.now()):
        pass
    assert books() == before and tables_with(*people) == {}

    facts = [event.facts for event in Event.objects.order_by("id")]
    receive(source, bodies, timezone.now())
    rebuild(source)
    assert [event.facts for event in Event.objects.order_by("id")] == facts
    assert books()[1:] == before[1:] and tables_with(*people) == {}


@pytest.mark.slow
@pytest.mark.parametrize(
    "name", [name for name, provider in PROVIDERS.items() if provider.api and not provider.isolated]
)
def test_its_looked_up_rows_are_erased_and_their_webhooks_bring_nothing_back(connect, settings, monkeypatch, name):
    monkeypatch.setattr(sweeping, "DAYS_AT_ONCE", 60)
    source, bodies = make_source("any", name), usual(name, "CREDENTIALS", 2)
    connect(source, bodies)
    assert sweep(source, FIRST, DAY).missed
    people = {value for event in Event.objects.all() for value in (*event.facts.names, *event.facts.documents)}
    settings.RECIBO_RETAIN_DAYS, before = 1, books()
    while retention.erase_old(NOW + timedelta(days=2)):
        pass
    rebuild(source)
    assert books() == before and tables_with(*people) == {}
    assert not sweep(source, FIRST, DAY).missed and books() == before
    receive(source, bodies, NOW)
    assert tables_with(*people) == {} and not source.payments.exclude(counterparty="").exists()
