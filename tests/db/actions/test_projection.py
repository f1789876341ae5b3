from decimal import Decimal

import pytest
from django.db import transaction
from hypothesis import given, settings
from hypothesis import strategies as st

from ingest.actions import books
from ingest.models.events import Event
from ingest.models.payments import Payment
from ingest.providers import PROVIDERS
from tests.histories import CASES, MONEY, e2e, make_source, mono, picture, pix, rebuild, receive

pytestmark = pytest.mark.django_db


@pytest.mark.parametrize("order", [1, -1], ids=["forward", "backward"])
@pytest.mark.parametrize("case", CASES, ids=lambda case: case["name"])
def test_a_history_adds_up(case, order):
    source = make_source(provider=case["provider"])
    receive(source, *case["bodies"][::order], batch=1)

    payments = list(source.payments.all())
    assert [payment.external_id for payment in payments] == [case["external_id"]] * len(case["payments"])
    for wanted in case["payments"]:
        wanted = {name: Decimal(value) if name in MONEY and value else value for name, value in wanted.items()}
        payment = next(p for p in payments if {name: getattr(p, name) for name in wanted} == wanted)
        payments.remove(payment)
    assert books.disagreements(source) == []


def maybe(*values):
    return st.sampled_from([None, *values])


PIX_BODIES = st.builds(
    pix,
    st.sampled_from(list(PROVIDERS["minhakonta"].types)),
    end_to_end_id=maybe(e2e(1), e2e(2)),
    transaction_id=maybe("T1", "T2", "qr2"),
    original_transaction_id=maybe("T1"),
    tx_id=maybe("qr1", "qr2"),
    return_e2e_id=maybe("D1", "D2"),
    external_id=maybe("a", "b"),
    amount=maybe(300_000, 1_000_000, 1_000_000),
    fee_amount=maybe(350),
    status=maybe("settled", "completed", "CANCELLED"),
    analysis_result=maybe("AGREED", "DISAGREED"),
    counterparty_name=maybe("Ana", "Bia"),
)
MONO_BODIES = st.one_of(
    st.builds(
        mono,
        st.sampled_from(["bank_transfer_approved", "bank_transfer_rejected", "bank_transfer_fallback_routing"]),
        id=st.sampled_from(["trn_1", "trn_2"]),
        minute=st.integers(0, 3),
        amount=maybe(100, 200),
        external_id=maybe("a", "b"),
    ),
    st.builds(
        mono,
        st.sampled_from(["collection.ready", "collection.paid", "collection.discarded"]),
        id=st.sampled_from(["bbcol_1", "bbcol_2"]),
        external_id=maybe("a", "b"),
    ),
    st.builds(
        mono,
        st.sampled_from(["collection.attempt_successful", "collection.attempt_unsuccessful"]),
        id=st.sampled_from(["bbcolat_1", "bbcolat_2"]),
        minute=st.integers(0, 2),
        collection_id=maybe("bbcol_1", "bbcol_2"),
    ),
)


@pytest.mark.parametrize(
    ("provider", "bodies"), [("minhakonta", PIX_BODIES), ("mono", MONO_BODIES)], ids=["pix", "mono"]
)
@settings(max_examples=25, derandomize=True, deadline=None, database=None)
@given(data=st.data())
@pytest.mark.slow
def test_order_repetition_batch_size_and_rebuild_change_nothing(provider, bodies, data):
    history = data.draw(st.lists(bodies, min_size=4, max_size=9))
    jumbled = data.draw(st.permutations(history + history[:3]))
    with transaction.atomic():
        at_once, live = make_source("at-once", provider), make_source("live", provider)
        receive(at_once, *history)
        receive(live, *jumbled, batch=data.draw(st.integers(1, 3)))
        assert picture(live) == picture(at_once)

        places = live.events.order_by("id").values_list("id", "payment", "movement_key")
        before = list(places.all())
        rebuild(live, batch=data.draw(st.integers(1, 5)))
        assert picture(live) == picture(at_once)
        assert list(places.all()) == before
        assert not live.events.filter(payment__is_current=False).exists()
        assert not Payment.with_merged.filter(merged_into__is_current=False).exists()
        transaction.set_rollback(True)


def test_a_request_stands_until_it_is_paid_and_shows_in_every_trace():
    source = make_source()
    [created] = receive(source, pix("pix.charge.created", tx_id="qr", external_id="cart"))
    request = created.payment
    paid = receive(source, *(pix("pix.charge.paid", number, tx_id="qr", external_id=None) for number in (2, 3)))

    request.refresh_from_db()
    assert (request.is_current, request.merged_into) == (False, paid[0].payment)
    for event in paid:
        assert (event.payment.external_id, event.payment.flags) == ("cart", ["paid_twice"])
        assert list(Event.objects.trace(event.payment)) == [created, event]


def test_paid_twice_clears_when_one_is_wholly_returned():
    source = make_source()
    receive(source, *(pix("pix.payout.confirmed", number, external_id="order") for number in (1, 2)))
    receive(source, pix("pix.payout.returned", 2, amount=400_000, return_e2e_id="D1"))
    assert [payment.flags for payment in source.payments.all()] == [["paid_twice"]] * 2
    receive(source, pix("pix.payout.returned", 2, amount=600_000, return_e2e_id="D2"))
    assert [payment.flags for payment in source.payments.all()] == [[], []]
