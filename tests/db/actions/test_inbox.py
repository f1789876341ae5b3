import json

import pytest
from django.utils import timezone

from ingest.actions import inbox
from ingest.actions.audit import Actor
from ingest.actions.errors import ActionError
from ingest.actions.projection import family
from ingest.models.deliveries import Tally, Unread
from ingest.models.events import DOUBTFUL, Event, Reading
from ingest.models.runs import Handler, Run
from tests.histories import deliver, make_source, mono, pix, receive

pytestmark = pytest.mark.django_db

CONFIRMED = pix("pix.payout.confirmed")
NAMELESS_RETURN = pix("pix.payout.returned", amount=300_000)


@pytest.fixture
def source():
    return make_source()


def duplicates():
    return list(Reading.objects.order_by("pk").values_list("duplicate", flat=True))


def promote(reading):
    return inbox.promote(Actor.cli(), reading.pk, "The provider confirmed it", timezone.now())


@pytest.mark.parametrize("batch", [1, 10])
def test_retries_and_replays_are_one_event(source, batch):
    deliver(source, CONFIRMED, event_id="a")
    deliver(source, CONFIRMED, event_id="a")
    receive(source, json.dumps(CONFIRMED, sort_keys=True, indent=1).encode(), event_id="b", batch=batch)
    assert duplicates() == [None, "plain", "plain"]
    assert (Event.objects.count(), Unread.objects.count(), Tally.objects.get().deliveries) == (1, 0, 3)


def test_a_replay_cannot_claim_an_event_id(source):
    receive(source, CONFIRMED, event_id="a")
    receive(source, CONFIRMED, event_id="b")
    receive(source, pix("pix.payout.confirmed", 2), event_id="b")
    assert duplicates() == [None, "plain", None]


def test_other_content_under_a_known_id_is_doubtful_and_not_remembered(source):
    other = pix("pix.payout.confirmed", 2)
    receive(source, CONFIRMED, other, event_id="a")
    [event] = receive(source, other, event_id="b")
    assert duplicates() == [None, "other_content", None]
    assert promote(Reading.objects.get(DOUBTFUL)) == event
    assert Event.objects.count() == 2


def test_a_second_equal_return_counts_once_promoted(source):
    Handler.objects.create(name="books", patterns=["*"], retries=0, timeout=1)
    _, first = receive(source, CONFIRMED, NAMELESS_RETURN)
    receive(source, NAMELESS_RETURN, NAMELESS_RETURN, event_id="b")
    assert source.payments.get().returned == 30

    doubtful = Reading.objects.filter(DOUBTFUL).first()
    second = promote(doubtful)
    receive(source, NAMELESS_RETURN, event_id="b")
    assert duplicates() == [None, None, None, "plain", "plain"]
    assert (source.payments.get().returned, second.readings.count(), Run.objects.count()) == (60, 3, 3)
    assert second.movement_key not in (None, first.movement_key)
    with pytest.raises(ActionError):
        promote(doubtful)


def test_sources_share_nothing(source):
    one, other = (receive(each, CONFIRMED, event_id="a")[0] for each in (source, make_source("other")))
    assert one.payment != other.payment
    assert one.movement_key != other.movement_key
    assert (one.payment.flags, other.payment.flags) == ([], [])


def test_monos_envelope_is_no_part_of_its_content():
    body = mono("bank_transfer_approved")
    receive(make_source(provider="mono"), body, body | {"timestamp": "later"}, mono("bank_transfer_approved", minute=1))
    assert duplicates() == [None, "plain", None]


ODD = {
    "not JSON": (b"\xff\x00", "body"),
    "empty": (b"", "body"),
    "an array": (b"[1]", "body"),
    "deep": (b"[" * 500_000, "body"),
    "a type that is no text": ({"event_type": {"a": 1}}, "type"),
    "NULs and surrogates": (
        dict.fromkeys(CONFIRMED, 'a\x00�"\\{,') | {"event_type": "pix.charge.paid", "amount": 1},
        None,
    ),
    "a huge id": (
        CONFIRMED | {"external_id": "é" * 9000, "transaction_id": "x" * 9000, "payer_document": "ß" * 9000},
        None,
    ),
    "a huge type": ({"event_type": "x" * 9000, "status": "y" * 9000}, None),
    "a huge amount": (b'{"event_type":"pix.charge.paid","e2e_id":"E","amount":' + b"9" * 9000 + b"}", "amount"),
    "a huge exponent": (
        b'{"event_type":"pix.charge.paid","e2e_id":1e99999999,"amount":1e9999999999999999999999}',
        "amount",
    ),
    "the largest amount": (CONFIRMED | {"amount": 2**63 - 1, "fee_amount": 2**63 - 1}, None),
    "the end of time": (CONFIRMED | {"paid_at": "9999-12-31T23:59:59-23:00"}, None),
}


@pytest.mark.parametrize("name", ODD)
def test_an_odd_body_holds_up_nothing(source, name, caplog):
    body, problem = ODD[name]
    odd, behind = receive(source, body, pix("pix.payout.confirmed", 2))
    assert (odd.problem, behind.payment.state, caplog.text) == (problem, "settled", "")


def test_an_event_that_cannot_be_folded_is_set_aside(source, monkeypatch):
    fold = family.fold
    monkeypatch.setattr(
        family, "fold", lambda members, *rest: fold(members, *rest) if members[0].facts.amount else 1 / 0
    )
    events = receive(source, *(pix("pix.payout.confirmed", number, amount=number % 2) for number in (1, 2, 3)))
    assert [(event.problem, bool(event.payment)) for event in events] == [
        (None, True),
        ("payment", False),
        (None, True),
    ]


def test_a_delivery_that_commits_late_is_still_read(source):
    late = deliver(source, CONFIRMED)
    Unread.objects.all().delete()
    receive(source, pix("pix.payout.confirmed", 2))
    Unread.objects.create(delivery=late, source=source)
    inbox.read_unread(timezone.now())
    assert source.payments.count() == 2


def test_queries_do_not_grow_with_the_batch(source, django_assert_max_num_queries):
    for number in range(100):
        deliver(source, pix("pix.payout.confirmed", number))
    with django_assert_max_num_queries(25):
        inbox.read_unread(timezone.now())
    assert source.payments.count() == 100


@pytest.mark.parametrize("few", [1, 10])
def test_an_events_status_follows_its_runs_however_many_failed(few, monkeypatch):
    monkeypatch.setattr("ingest.models.events.FEW_FAILURES", few)
    for name in ("first", "second"):
        Handler.objects.create(name=name, patterns=["*"], retries=0, timeout=1)
    wanted = {
        ("failed", "succeeded"): "failed",
        ("failed", "failed"): "failed",
        ("failed", "retrying"): "pending",
        ("succeeded", "succeeded"): "done",
    }
    events = receive(make_source(), *(pix("pix.charge.paid", number) for number in range(len(wanted))))
    for event, statuses in zip(events, wanted, strict=True):
        for name, status in zip(("first", "second"), statuses, strict=True):
            event.runs.filter(handler__name=name).update(status=status)
    shown = dict(Event.objects.with_status().values_list("id", "status"))
    assert [shown[event.id] for event in events] == list(wanted.values())
    assert {event.id: word for word in wanted.values() for event in Event.objects.in_status(word)} == shown
