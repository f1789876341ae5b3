"""A body that its provider splits."""

import json

import pytest
from django.utils import timezone

from ingest.actions import inbox, overrides
from ingest.actions.audit import Actor
from ingest.actions.runs import claiming
from ingest.actions.runs.registry import register
from ingest.models.deliveries import SetAside, Tally
from ingest.models.events import Event
from ingest.providers import PROVIDERS
from ingest.rules import forwarding, messages
from ingest.rules.handling import Definition
from tests import plugins
from tests.clock import Clock
from tests.db.dashboard.routes import client_of, token_client_of
from tests.histories import deliver, make_source, rebuild


@pytest.fixture
def source(db, monkeypatch):
    monkeypatch.setitem(PROVIDERS, "moody", plugins.Moody())
    return make_source("lima", "moody", silent_minutes=0)


def paid(number, **more):
    return {"kind": "payout.paid", "id": f"t{number}", "ref": f"order-{number}", "amount": number, **more}


def receive(source, *parts):
    delivery = deliver(source, {"events": parts})
    while inbox.read_unread(timezone.now()):
        pass
    return delivery


def nets(source):
    return sorted(source.payments.values_list("net", flat=True), reverse=True)


def test_each_event_is_deduplicated_by_itself_and_every_page_lists_them(source):
    first, second = receive(source, paid(1), paid(2), paid(1)), receive(source, paid(3), paid(2))
    one, two, three = source.events.order_by("id")
    assert (nets(source), Tally.objects.get().deliveries) == ([-1, -2, -3], 2)
    support = client_of("support")
    listed = token_client_of("support").get("/api/v1/deliveries").json()["results"]
    assert [(row["event_id"], row["event_ids"]) for row in listed] == [
        (three.pk, [three.pk, two.pk]),
        (one.pk, [one.pk, two.pk]),
    ]
    assert all(f'href="/events/{event.pk}/"' in support.get(f"/deliveries/{first.pk}/").text for event in (one, two))
    for page in (f"/events/{two.pk}/", f"/payments/{two.payment_id}/", f"/deliveries/?event={two.pk}"):
        assert all(f'href="/deliveries/{each.pk}/"' in support.get(page).text for each in (first, second))
    assert "order-1" not in support.get(f"/events/{two.pk}/").text


@pytest.mark.django_db(transaction=True)
def test_a_handler_and_a_forward_get_their_own_part_with_exact_numbers(source):
    register([Definition("credit", ("*",), 2, 30)])
    deliver(source, b'{"events": [{"kind": "payout.paid", "id": "a", "amount": 1.10}, {"kind": "ping"}]}')
    inbox.read_unread(timezone.now())
    given = [claim.open() for claim in sorted(claiming.claim(["credit"], (), 8, 8), key=lambda one: one.run_id)]
    assert [repr(event.data.get("amount")) for event, _at in given] == ["Decimal('1.10')", "None"]
    assert '"data":{"kind":"payout.paid","id":"a","amount":1.10}' in forwarding.message(*given[0])


def test_overrides_and_a_rebuild_read_each_part(source):
    receive(source, paid(1, gross=10), paid(2, gross=20))
    assert [one.after.amount for one in overrides.preview(source, {"amount": ["gross"]}, None).changes] == [20, 10]
    overrides.save(Actor.cli(), source, {"amount": ["gross"]}, None)
    rebuild(source)
    assert (nets(source), Event.objects.count()) == ([-10, -20], 2)


def test_one_part_that_is_a_doubtful_duplicate_is_promoted_alone(source):
    receive(source, paid(1, checksum="a"), paid(2, checksum="b"))
    doubtful = receive(source, paid(3), paid(4, checksum="a"), paid(5, checksum="b"))
    retry = receive(source, paid(5, checksum="b"))
    assert (nets(source), Clock(timezone.now()).check()) == ([-1, -2, -3], ["doubtful"])
    operator = client_of("operator")
    assert operator.get(f"/deliveries/{doubtful.pk}/").text.count('name="position"') == 2
    for _twice in range(2):
        operator.post(f"/deliveries/{doubtful.pk}/promote/", {"reason": "It is new", "position": 2})
    assert (nets(source), retry.readings.get().duplicate) == ([-1, -2, -3, -5], "plain")
    assert [one.duplicate for one in doubtful.readings.order_by("position")] == [None, "other_content", None]


def test_parts_that_share_the_envelopes_id_are_all_events(source):
    receive(source, paid(1, checksum="a"), paid(2, checksum="a"))
    assert list(source.events.order_by("id").values_list("provider_event_id", flat=True)) == ["a", "a/2"]


def test_a_ping_and_an_empty_body_raise_no_alarm(source):
    receive(source, {"kind": "ping"})
    empty = receive(source)
    assert (Event.objects.get().type, Clock(timezone.now()).check()) == ("webhook.test", [])
    assert "holds no event" in client_of("support").get(f"/deliveries/{empty.pk}/").text


def test_past_the_limit_a_delivery_is_kept_and_named_and_not_read(source):
    pings = [{"kind": "ping", "number": number} for number in range(messages.MOST_EVENTS)]
    too_many, _full = receive(source, paid(1), *pings), receive(source, *pings)
    assert (SetAside.objects.get().pk, Event.objects.count(), nets(source)) == (too_many.pk, 1000, [])
    assert len(json.loads(bytes(source.deliveries.get(pk=too_many.pk).body))["events"]) == 1001
    assert Clock(timezone.now()).check() == ["set_aside"]
    support = client_of("support")
    assert f'href="/deliveries/{too_many.pk}/"' in support.get("/deliveries/?set_aside=1").text
    assert "1,000 events" in support.get(f"/deliveries/{too_many.pk}/").text
