import pytest
from django.utils import timezone

from ingest.actions import overrides, rebuilding
from ingest.models.audit import AuditEntry
from ingest.models.runs import Handler, Run
from tests import jobs
from tests.db.dashboard.reader import words
from tests.db.dashboard.routes import client_of
from tests.histories import make_source, mono, pix, receive
from tests.runs import make_handler

pytestmark = pytest.mark.django_db

SURPRISE = {"event_type": "pix.charge.paid", "pix": {"id": "E1", "cpf": "52998224725"}, "amount": 300_000}


def preview(admin, source, scale=4, **paths):
    return admin.get(f"/sources/{source.pk}/reading/", {"scale": scale, **paths})


def save(admin, source, scale=4, **paths):
    return admin.post(f"/sources/{source.pk}/reading/", {"scale": scale, **paths}, follow=True)


def test_only_an_admin_changes_the_reading(source):
    assert save(client_of("operator"), source, scale=2).status_code == 403


def test_an_event_with_a_problem_leads_to_the_page_which_shows_the_keys_that_came(admin, source):
    [event] = receive(source, SURPRISE)
    page = admin.get(f"/events/{event.pk}/")
    assert "end_to_end_id" in words(page) and "pix.id" in words(page)
    assert f'href="/sources/{source.pk}/reading/"' in page.text
    assert admin.get(f"/sources/{source.pk}/reading/").context["keys"] == ["amount", "event_type", "pix.cpf", "pix.id"]


def test_a_preview_shows_what_becomes_readable_masked_and_writes_nothing(admin, source):
    receive(source, SURPRISE, pix("pix.payout.confirmed"))
    page = preview(admin, source, end_to_end_id="pix.id, end_to_end_id", documents="pix.cpf")
    assert "read differently: 1 of 2" in words(page) and "Become readable 1" in words(page)
    assert "end_to_end_id — E1" in words(page) and "documents — •••25" in words(page)
    assert "52998224725" not in page.text
    source.refresh_from_db()
    assert (source.field_paths, source.payments.count(), source.rebuilds.count()) == ({}, 1, 0)


def test_a_preview_of_another_unit_shows_both_amounts(admin, source):
    receive(source, pix("pix.payout.confirmed"))
    Handler.objects.create(name="wallet", patterns=["payment.*"], subject="changes", retries=0, timeout=1)
    shown = words(preview(admin, source, scale=2))
    assert "amount R$100.00 R$10,000.00" in shown
    assert "to the journal: 1. Other changes: 0. Their net: -R$9,900.00" in shown and "will get them: wallet." in shown


@pytest.mark.parametrize(
    ("paths", "warning"),
    [
        ({"amount": "event_type"}, "2 events that are read now would lose their amounts"),
        ({"type": "external_id"}, "2 events that are read now would lose their amounts"),
        ({"amount": "ammount"}, "2 events that are read now would lose their amounts"),
        ({"transaction_id": "account_id"}, "1 payment would be joined to another"),
        ({"amount": "ammount"}, "No event has a value at the path given for: amount."),
    ],
)
def test_a_preview_warns_of_harm(admin, source, paths, warning):
    receive(source, *(pix("pix.payout.confirmed", number, account_id=7) for number in (1, 2)))
    assert warning in words(preview(admin, source, **paths))


def test_a_preview_is_bounded_and_still_reaches_an_old_problem(source, monkeypatch):
    monkeypatch.setattr(overrides, "LATEST", 2)
    [old, *_] = receive(source, SURPRISE, b"not JSON", *(pix("pix.payout.confirmed", number) for number in range(5)))
    result = overrides.preview(source, {"end_to_end_id": ["pix.id", "end_to_end_id"]}, None)
    assert (result.events, result.problems, [change.event_id for change in result.changes]) == (4, 1, [old.pk])


def test_the_same_reading_changes_nothing(admin):
    source = make_source("mono", "mono")
    receive(source, mono("bank_transfer_approved", payee={"name": "Ana"}), mono("batch_sent", "b1"), b"[]")
    assert "None of the events tried would be read differently" in words(preview(admin, source, scale=2))


@pytest.mark.parametrize("typed", ["pix.id e2e", " pix.id,e2e, ", '"pix.id"; $.e2e', "pix.id\u200b, e2e, e2e"])
def test_paths_are_taken_as_people_write_them(admin, source, typed):
    save(admin, source, end_to_end_id=typed)
    source.refresh_from_db()
    assert (source.field_paths, source.scale) == ({"end_to_end_id": ["pix.id", "e2e"]}, None)


@pytest.mark.parametrize(
    ("given", "error"),
    [
        ({"amount": "items[0].value"}, "is not a path"),
        ({"amount": "data..value"}, "is not a path"),
        ({"amount": "a\0"}, "Null characters"),
        ({"amount": " ".join(map(str, range(25)))}, "at most 24 paths"),
        ({"scale": 7}, "Select a valid choice"),
    ],
)
def test_a_bad_override_is_named_and_nothing_typed_is_lost(admin, source, given, error):
    page = save(admin, source, fee="tariff", **given)
    assert error in words(page) and 'value="tariff"' in page.text
    assert not source.rebuilds.exists()


def test_saving_is_audited_and_rebuilds_with_progress_while_deliveries_arrive(admin):
    source = make_source(unit_confirmed_at=timezone.now())
    receive(source, SURPRISE, pix("pix.payout.confirmed"))
    make_handler()
    assert "Rebuilding: 0 of 2 events" in words(save(admin, source, scale=2, end_to_end_id="pix.id end_to_end_id"))
    entry = AuditEntry.objects.get(action="source.configure")
    assert (entry.actor, entry.details["scale"]) == ("admin", {"from": None, "to": 2})

    progress = f"/sources/{source.pk}/reading/progress/"
    rebuilding.step(source.rebuilds.get(), timezone.now(), batch=1)
    assert "Rebuilding: 1 of 2 events" in words(admin.get(progress))
    [late] = receive(source, pix("pix.payout.confirmed", 2, amount=500))
    jobs.advance("rebuild", timezone.now())
    finished = admin.get(progress)
    assert "The rebuild has finished" in words(finished) and "hx-get" not in finished.text

    source.refresh_from_db()
    assert sorted(source.payments.values_list("net", flat=True)) == [-10_000, -5, 3000]
    assert [run.event for run in Run.objects.all()] == [late]
    assert source.unit_confirmed_at is None


def test_the_documented_reading_can_be_restored(admin):
    source = make_source(scale=2, field_paths={"amount": ["cents"]})
    receive(source, pix("pix.payout.confirmed"))
    save(admin, source)
    jobs.advance("rebuild", timezone.now())
    source.refresh_from_db()
    assert (source.scale, source.field_paths, source.payments.get().amount) == (None, {}, 100)
