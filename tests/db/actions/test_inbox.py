import json
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest
from django.db import connection
from django.utils import timezone

from ingest.actions import inbox
from ingest.actions.audit import Actor
from ingest.actions.errors import ActionError
from ingest.models.deliveries import Tally, Unread
from ingest.models.events import DOUBTFUL, Event, Reading
from ingest.models.runs import Handler, Run
from ingest.models.sources import Source
from ingest.providers import PROVIDERS
from ingest.rules import planning
from tests.histories import deliver, make_source, mono, pix, rebuild, receive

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


def raising(function, when):
    return lambda *given: 1 / 0 if when(*given) else function(*given)


@pytest.fixture(params=["reading", "folding"])
def break_on_one_real(request, monkeypatch):
    """Called, it makes our own code raise on any event of R$ 1."""
    provider = PROVIDERS["minhakonta"]
    if request.param == "reading":
        broken = raising(provider.describe, lambda event, fields: fields.raw("amount") == 10_000)
        return lambda: monkeypatch.setattr(provider, "describe", broken)
    broken = raising(planning.fold, lambda events, *rest: events[0].facts.amount == 1)
    return lambda: monkeypatch.setattr(planning, "fold", broken)


ONE_TO_FIVE = [pix("pix.payout.confirmed", number, amount=number * 10_000) for number in (2, 3, 1, 4, 5)]


def test_an_event_on_which_our_code_raises_is_set_aside_alone(source, break_on_one_real, monkeypatch):
    break_on_one_real()
    events = receive(source, *ONE_TO_FIVE)
    assert [event.problem for event in events] == [None, None, "payment", None, None]
    assert (events[2].type, source.payments.count()) == ("pix.payout.confirmed", 4)
    monkeypatch.undo()
    rebuild(source)
    assert source.payments.count() == 5


def test_a_rebuild_leaves_such_an_event_as_it_was(source, break_on_one_real):
    receive(source, *ONE_TO_FIVE)
    break_on_one_real()
    rebuild(source)
    assert source.rebuilds.values_list("done", "skipped").get() == (5, 1)
    assert (source.payments.count(), source.payments.order_by("id")[2].net) == (5, -1)


@pytest.mark.django_db(transaction=True)
def test_two_workers_set_aside_only_the_culprit(source, break_on_one_real):
    def work(_):
        with closing(connection):
            while inbox.read_unread(timezone.now(), batch=2):
                pass

    break_on_one_real()
    for number in range(12):
        deliver(source, pix("pix.payout.confirmed", number, amount=10_000 * (1 + number % 2)))
    with ThreadPoolExecutor(2) as pool:
        list(pool.map(work, range(2)))
    assert list(source.events.order_by("delivery").values_list("problem", flat=True)) == ["payment", None] * 6


def test_a_source_that_cannot_be_read_holds_up_no_other(source):
    deliver(broken := make_source("broken"), CONFIRMED)
    Source.objects.filter(pk=broken.pk).update(provider="uninstalled")
    assert receive(source, CONFIRMED)[0].payment
    assert Unread.objects.get().source == broken


@pytest.mark.parametrize(
    ("later", "state"), [({"a_new_field": 1}, "settled"), ({"effect": "a_new_word"}, "processing")]
)
def test_what_a_later_version_stored_sets_no_event_aside(source, later, state):
    [first] = receive(source, pix("pix.payout.processing"))
    Event.objects.update(stored_facts=first.stored_facts | later)
    deliver(source, CONFIRMED)
    inbox.read_unread(timezone.now())
    assert (source.payments.get().state, Unread.objects.exists()) == (state, state == "processing")
    assert not Event.objects.exclude(problem=None).exists()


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
    with django_assert_max_num_queries(30):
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
