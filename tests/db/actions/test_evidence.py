"""Deliveries that are no webhooks."""

import json
from datetime import UTC, datetime, timedelta
from decimal import Decimal

import pytest
from django.core.management import call_command
from django.utils import timezone

from ingest.actions import evidence, importing, overrides, quarantine
from ingest.actions.attention.health import Condition, health_of
from ingest.actions.audit import Actor
from ingest.actions.errors import ActionError
from ingest.actions.reprocessing.selecting import select_older
from ingest.models.changes import Change
from ingest.models.deliveries import REFUSED, Delivery, Tally, Unread
from ingest.models.events import Event
from ingest.models.runs import Handler, Run
from ingest.rules import content
from ingest.testing import samples
from tests.histories import COMPARED, deliver, make_source, pix, rebuild, receive

THEN = datetime(2024, 5, 6, 15, tzinfo=UTC)
CONFIRMED = pix("pix.payout.confirmed")
RETURNED = pix("pix.payout.returned", amount=300_000)


@pytest.fixture
def source(db):
    for name, subject in [("events", "events"), ("wallet", "changes")]:
        Handler.objects.create(name=name, patterns=["*"], subject=subject, retries=0, timeout=5)
    return make_source()


def imported(source, *bodies, quiet=True, event_id=None):
    headers = {"x-minhakonta-event-id": event_id} if event_id else {}
    pieces = [evidence.Evidence(json.dumps(body).encode(), THEN, headers) for body in bodies]
    return evidence.take_in(source, "import", pieces, timezone.now(), quiet=quiet)


def journal():
    return [(one.type[8:], one.origin, one.net, one.runs.count()) for one in Change.objects.order_by("id")]


def event_runs():
    return Run.objects.filter(handler__name="events").count()


@pytest.mark.parametrize("quiet", [True, False])
def test_an_import_is_dated_as_given_reaches_no_event_handler_and_survives_a_rebuild(source, quiet):
    assert imported(source, CONFIRMED, CONFIRMED, quiet=quiet).new == [0]
    assert imported(source, CONFIRMED, quiet=False).new == []
    rebuild(source)
    assert journal() == [("settled", "import", -100, 0 if quiet else 1)]
    assert (Change.objects.get().day, Event.objects.get().origin, event_runs()) == (THEN.date(), "import", 0)


def test_it_is_neither_verified_nor_refused_nor_traffic(source):
    imported(source, CONFIRMED)
    later = timezone.now() + timedelta(days=400)
    quarantine.expire(later)
    assert list(Delivery.objects.values_list("origin", "verdict")) == [("import", None)]
    assert not Delivery.objects.filter(REFUSED).exists() and not Tally.objects.exists()
    assert health_of([source], later)[0].condition == Condition.SILENT


@pytest.mark.parametrize("live_first", [True, False])
def test_the_webhooks_fee_and_external_id_win(source, live_first):
    steps = [
        lambda: receive(source, CONFIRMED | {"fee_amount": 350}),
        lambda: imported(source, CONFIRMED | {"fee_amount": 900, "external_id": "zz"}),
    ]
    for step in steps if live_first else steps[::-1]:
        step()
    assert list(source.payments.values_list("external_id", "fee")) == [("order-1", Decimal("0.035"))]
    assert [type for type, *_ in journal()].count("settled") == 1
    assert sum(net for _, _, net, _ in journal()) == Decimal("-100.035")


def test_a_live_return_that_waited_for_an_imported_payment_is_a_webhooks(source):
    receive(source, RETURNED)
    imported(source, CONFIRMED)
    assert journal() == [("settled", "import", -100, 0), ("returned", "webhook", 30, 1)]


def test_an_imported_return_that_waited_for_a_live_payment_stays_quiet(source):
    imported(source, RETURNED)
    receive(source, CONFIRMED)
    assert journal() == [("settled", "webhook", -100, 1), ("returned", "import", 30, 0)]


def test_a_webhook_that_repeats_an_import_reaches_handlers_once_and_posts_nothing(source):
    imported(source, CONFIRMED, RETURNED)
    before = journal()
    receive(source, CONFIRMED, CONFIRMED)
    receive(source, RETURNED, RETURNED, event_id="a")
    receive(source, RETURNED, event_id="a")
    rebuild(source)
    assert (journal(), event_runs()) == (before, 2)
    for event in Event.objects.all():
        assert (event.origin, event.delivery.verdict, event.facts.quiet) == ("webhook", "verified", False)
        assert [one.delivery for one in event.readings.all() if not one.duplicate] == [event.delivery]
    assert imported(source, CONFIRMED, RETURNED).new == []


@pytest.mark.slow
@pytest.mark.parametrize("provider", ["minhakonta", "apipix", "asaas", "wompi"])
def test_samples_add_up_as_their_webhooks_do_and_replaying_them_posts_nothing(db, provider):
    bodies = [content.encode(body) for history in samples(provider).values() for body in history]
    live, past = make_source("live", provider), make_source("past", provider)

    def send(source):
        for body in bodies:
            delivery = source.deliveries.create(received_at=THEN, headers={}, body=body, verdict="verified")
            Unread.objects.create(delivery=delivery, source=source)
        receive(source)

    def payments(source):
        return sorted(map(str, source.payments.values_list(*COMPARED)))

    send(live)
    evidence.take_in(past, "import", [evidence.Evidence(body, THEN) for body in bodies], timezone.now(), quiet=True)
    assert payments(past) == payments(live) != []
    posted = past.changes.count()
    send(past)
    rebuild(past)
    assert (payments(past), past.changes.count()) == (payments(live), posted)
    assert past.events.count() == past.events.filter(origin="webhook").count() == live.events.count()


def test_a_doubtful_duplicate_is_stored_once(source):
    imported(source, CONFIRMED, RETURNED)
    imported(source, RETURNED | {"amount": 1}, event_id="a")
    assert imported(source, RETURNED | {"amount": 1}, event_id="b").doubtful == [0]
    assert imported(source, RETURNED | {"amount": 1}, event_id="b").new == []


def test_an_override_mends_imported_history_and_pays_none_of_it_again(source):
    assert imported(source, pix("pix.charge.paid", amount=None, valor=50_000)).troubled == [0]
    assert [change.mends for change in overrides.preview(source, {"amount": ["valor"]}, None).changes] == [True]
    overrides.save(Actor.cli(), source, {"amount": ["valor"]}, None)
    rebuild(source)
    assert journal() == [("settled", "rebuild", 5, 0)]
    assert overrides.preview(source, {"amount": ["valor"]}, None).changes == []
    assert select_older(Handler.objects.get(name="wallet"), Change.objects.all(), {}, timezone.now()).total == 0


def test_running_on_older_ones_leaves_imports_out(source):
    imported(source, CONFIRMED)
    receive(source, pix("pix.payout.confirmed", 2))
    Run.objects.all().delete()
    events, wallet, now = *Handler.objects.order_by("name"), timezone.now()
    older = select_older(events, Event.objects.all(), {"imported": "yes"}, now)
    assert (older.total, older.preview["left_out"]) == (1, {"not_webhooks": 1})
    assert select_older(wallet, Change.objects.all(), {}, now).total == 1
    assert select_older(wallet, Change.objects.all(), {"imported": "yes"}, now).total == 2


@pytest.fixture
def history(tmp_path):
    headers = {"Authorization": "a", "Asaas-Access-Token": "b", "X-Uri": "/?k=the-secret", "X-MinhaKonta-Event-Id": 7}
    lines = [{"received_at": THEN.isoformat(), "body": pix("pix.payout.confirmed", n)} for n in range(3)]
    lines[0]["headers"] = headers
    (path := tmp_path / "history.jsonl").write_text("\n".join([*map(json.dumps, lines), "{not json"]))
    return path


def test_the_command(source, history, capsys):
    source.secrets.create(value="the-secret")
    runs = [(["--dry-run"], "To import: 3.", 0), ([], "Imported: 3.", 3), ([], "Imported: 0. Already known: 3.", 3)]
    for flags, summary, stored in runs:
        with pytest.raises(SystemExit, match="1"):
            call_command("import", "pix", history, *flags)
        out, err = capsys.readouterr()
        assert (out[: len(summary)], err.strip()) == (summary, "Line 4: It is not one JSON object.")
        assert Delivery.objects.count() == stored
    assert Delivery.objects.earliest("id").headers == {"x-minhakonta-event-id": "7"}


def test_it_waits_for_webhooks_and_goes_on_where_it_stopped(source, history, monkeypatch, capsys):
    monkeypatch.setattr(importing, "BATCH", 2)
    monkeypatch.setattr(importing, "PATIENCE", 0)
    take_in = evidence.take_in
    with monkeypatch.context() as patched, pytest.raises(ActionError, match="go first"):
        patched.setattr(evidence, "take_in", lambda *a, **k: deliver(source, RETURNED) and take_in(*a, **k))
        call_command("import", "pix", history)
    assert "Stopped with 2 lines imported" in capsys.readouterr().err
    receive(source)
    with pytest.raises(SystemExit):
        call_command("import", "pix", history)
    assert capsys.readouterr().out.startswith("Imported: 1. Already known: 2.")
