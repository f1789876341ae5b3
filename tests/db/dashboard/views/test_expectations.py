"""Expectations, their alerts, and payments recorded by hand."""

from datetime import timedelta
from decimal import Decimal

import pytest
from django.utils import timezone

from ingest.actions import overrides
from ingest.actions.audit import Actor
from ingest.actions.privacy import retention
from ingest.models.attention import Item
from ingest.models.changes import Change
from ingest.models.expectations import Expectation
from ingest.models.reconciliations import Line
from tests.db.dashboard.routes import token_client_of
from tests.histories import e2e, make_source, mono, pix, rebuild, receive
from tests.ledgers import reconcile

PATH = "/api/v1/expectations"
TERMS = {"source": "pix", "external_id": "order-1", "direction": "out", "amount": "100", "due_at": "2026-01-01T00:00Z"}
CONFIRMED = pix("pix.payout.confirmed")


@pytest.fixture
def erp(source):
    return token_client_of("finance")


@pytest.fixture
def source(clock):
    return clock.source


def announce(erp, **terms):
    return erp.post(PATH, TERMS | terms, content_type="application/json")


def statuses(erp, **filters):
    return [one["status"] for one in erp.get(PATH, filters).json()["results"]]


def alerts(clock):
    return clock.check(minutes=1)


def test_announcing_and_cancelling(source, erp):
    answers = [announce(erp), announce(erp, amount=100.0, due_at="2025-12-31T21:00-03:00"), announce(erp, amount=31)]
    assert [answer.status_code for answer in answers] == [201, 200, 409]
    address, support = answers[0]["Location"], token_client_of("support")
    assert (announce(support).status_code, support.delete(address).status_code) == (403, 403)
    assert [erp.delete(address).status_code for _ in range(2)] == [204, 204]
    receive(source, CONFIRMED)
    met = announce(erp)
    assert (met.status_code, met.json()["status"], erp.delete(met["Location"]).status_code) == (201, "met", 409)
    assert announce(erp, due_at="2099-01-01T00:00Z").status_code == 201
    assert statuses(support) == ["waiting", "met", "cancelled"]
    assert (statuses(erp, status="waiting"), statuses(erp, status="overdue")) == (["waiting"], [])


def test_bad_terms_are_named(erp):
    bad = {
        "source": ["nope", None],
        "external_id": ["", "a\0", "\ud800", "x" * 300, {}],
        "direction": ["up", []],
        "amount": ["0", "-1", "1,50", "NaN", "1e400", "1.0000001", True],
        "due_at": ["2026-01-01T00:00", "tomorrow", "0001-01-01T00:00+05:00", 5],
        "not_before": ["2026-06-01T00:00Z"],
        "notbefore": [None],
    }
    for name, values in bad.items():
        for value in values:
            answer = announce(erp, **{name: value})
            assert (answer.status_code, answer.json()["detail"].partition(":")[0]) == (400, name), value
    assert {erp.post(PATH, body, content_type="application/json").status_code for body in ("", "[]", "{")} == {400}


def test_a_reversal_and_a_rebuild_move_the_status(erp):
    source = make_source("mono", "mono")
    announce(erp, source="mono", amount="2400")
    receive(source, mono("bank_transfer_approved", entity_id="order-1"))
    assert statuses(erp) == ["met"]
    overrides.save(Actor.cli(), source, {}, 0)
    rebuild(source)
    assert statuses(erp) == ["differs"]
    receive(source, mono("bank_transfer_rejected", minute=5, entity_id="order-1"))
    assert statuses(erp) == ["failed"]


def test_overdue_and_differing_ones_need_attention_and_search_finds_them(source, erp, support, clock):
    announce(erp)
    assert alerts(clock) == ["overdue"]
    for page in support.get("/attention/"), support.post("/search/", {"q": " order-1"}, follow=True):
        assert "and have heard nothing." in page.text
    receive(source, CONFIRMED | {"amount": 990_000})
    assert alerts(clock) == ["unexpected"]
    assert "We expected" in support.get("/attention/").text
    assert "We expected" in support.post("/search/", {"q": "order-1"}, follow=True).text
    assert "Differs" in support.get("/expectations/").text


def test_last_months_payment_does_not_hide_this_months_from_search(source, erp, support):
    receive(source, CONFIRMED, at=timezone.now() - timedelta(days=30))
    announce(erp, not_before=timezone.now() - timedelta(days=1), due_at=timezone.now())
    assert "and have heard nothing." in support.post("/search/", {"q": "order-1"}, follow=True).text


def test_a_payout_that_nobody_announced_is_first_in_the_queue(source, erp, admin, clock):
    receive(source, pix("pix.payout.confirmed", 9), at=clock.now - timedelta(seconds=1))
    admin.post(f"/sources/{source.pk}/expect-payouts/", {"expect": "on"})
    receive(source, CONFIRMED, pix("pix.payout.confirmed", 2, external_id=None), pix("pix.charge.paid", 3))
    assert alerts(clock) == ["unannounced"] * 2
    assert admin.get("/attention/").context["sections"][0].concern == "unannounced"
    announce(erp)
    assert alerts(clock) == ["unannounced"]
    assert "did not announce" in admin.get(f"/payments/{Item.objects.live().get().payment_id}/").text


def record(client, address=None, **fields):
    address = address or f"/expectations/{Expectation.objects.latest('id').pk}/record/"
    at = f"{timezone.localtime() - timedelta(days=1):%Y-%m-%dT%H:%M}"
    return client.post(address, {"at": at, "amount": "100,00", "evidence": "Ticket 5"} | fields, follow=True)


def posted():
    return list(Change.objects.exclude(net=0).order_by("id").values_list("type", "origin", "net"))


BY_HAND = ("payment.settled", "hand", -100)


def test_a_payment_by_hand_survives_a_rebuild_and_its_webhook_counts_once(source, erp, finance):
    announce(erp)
    assert "Ticket 5" in record(finance).text
    assert "Nothing was recorded" in record(finance).text
    rebuild(source)
    assert (posted(), statuses(erp)) == ([BY_HAND], ["met"])
    at = source.payments.get().settled_at.isoformat()
    receive(source, pix("pix.payout.processing"))
    [event] = receive(source, CONFIRMED | {"completed_at": at, "fee_amount": 350})
    rebuild(source)
    assert posted() == [BY_HAND, ("payment.corrected", "webhook", Decimal("-0.035"))]
    assert (event.movement_key, statuses(erp)) == (Change.objects.get(type="payment.settled").key, ["met"])
    assert source.payments.get().flags == ["recorded_by_hand"]
    receive(source, pix("pix.payout.confirmed", 2, external_id="order-1"))
    assert source.payments.filter(flags__contains=["paid_twice"]).count() == 2


def test_erasing_by_age_leaves_a_payment_by_hand_whole(source, erp, finance, settings):
    announce(erp)
    record(finance)
    settings.RECIBO_RETAIN_DAYS = 30
    while retention.erase_old(timezone.now() + timedelta(days=90)):
        pass
    rebuild(source)
    assert (posted(), statuses(erp)) == ([BY_HAND], ["met"])
    receive(source, CONFIRMED)
    assert source.payments.get().net == sum(net for *_, net in posted()) == -100


def test_an_override_that_mends_its_webhook_joins_them(source, erp, finance):
    receive(source, pix("pix.charge.paid", amount=None, valor=1_000_000))
    assert "joined no payment" in finance.get(f"/expectations/{announce(erp, direction='in').json()['id']}/").text
    record(finance)
    overrides.save(Actor.cli(), source, {"amount": ["valor"]}, None)
    rebuild(source, batch=1)
    assert (source.payments.get().net, sum(net for *_, net in posted())) == (100, 100)


def test_other_months_payments_under_its_id_stay_apart(source, erp, finance):
    now = timezone.now()
    [earlier] = receive(source, CONFIRMED, at=now - timedelta(days=7))
    announce(erp, not_before=now - timedelta(days=3), due_at=now - timedelta(days=2))
    assert "since you opened the form" in record(finance).text
    record(finance, paid=earlier.payment_id)
    later = (now + timedelta(days=29)).isoformat()
    receive(source, pix("pix.payout.confirmed", 2, external_id="order-1", completed_at=later))
    rebuild(source)
    assert (source.payments.count(), sum(net for *_, net in posted())) == (3, -300)


def test_a_refused_form_keeps_what_was_typed_and_stores_nothing(source, erp, finance):
    announce(erp)
    page = record(finance, fee="200").text
    assert "fee cannot be more" in page and "Ticket 5" in page
    assert not source.deliveries.exists()
    receive(source, pix("pix.payout.processing"))
    assert "Record its outcome on its own page" in record(finance).text


@pytest.mark.slow
def test_a_ledger_row_with_only_an_end_to_end_id(source, finance):
    file = f"Data;E2E;Valor\n{timezone.localdate():%Y-%m-%d};{e2e()};-100,00\n"
    reconcile(file, source, save=True)
    address = f"/reconciliations/lines/{Line.objects.get().pk}/"
    assert f"{address}record/" in finance.get(address).text
    record(finance, f"{address}record/", direction="out")
    assert "since you opened the form" in record(finance, f"{address}record/", direction="out", fee="1").text
    receive(source, CONFIRMED)
    assert list(source.payments.values_list("external_id", "net")) == [("order-1", -100)]
    assert sum(net for *_, net in posted()) == -100
