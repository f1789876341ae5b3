"""Legal holds, open disputes, erasing by age, and applying erasures again."""

import io
from datetime import timedelta

import pytest
from django.core.management import call_command
from django.db import transaction
from django.utils import timezone

from ingest.actions import secret_key
from ingest.actions.errors import ActionError
from ingest.actions.evidence import Evidence, take_in
from ingest.actions.privacy import erasing, holds, listing, requests, retention
from ingest.models.audit import AuditEntry
from ingest.models.erasures import Erasure, Hold, Stage
from ingest.models.payments import Payment
from ingest.models.people import User
from ingest.rules import content
from ingest.rules.origins import Origin
from tests.db.actions.privacy.test_erasing import names, refuse
from tests.erasing import ADMIN, CPF, DOTTED, FULANA, NAME, OTHER_CPF, VALUES, books, erase, finish, payout, tables_with
from tests.histories import pix, rebuild, receive

PAID = pix("pix.charge.paid", 9, counterparty_name=NAME, payer_document=CPF)
DISPUTED, RESOLVED = pix("pix.infraction.created", 9), pix("pix.infraction.resolved", 9, analysis_result="DISAGREED")


def ago(days):
    return timezone.now() - timedelta(days=days)


def resume():
    erasing.resume(timezone.now())
    return finish(Erasure.objects.latest("id"))


def expire(days_later=0):
    for _ in range(50):
        if not retention.erase_old(ago(-days_later)):
            return
    raise AssertionError("It never ends.")


def test_a_hold_defers_all_of_an_erasure_until_it_is_lifted(source):
    receive(source, payout())
    hold, count = holds.add(ADMIN, DOTTED, f"lawsuit of {NAME}", timezone.now())
    assert (erase().stage, resume().stage, count, names()) == (Stage.HELD, Stage.HELD, 1, {"order-1": NAME})
    holds.remove(ADMIN, hold, f"Zulmira settled, {CPF}")
    assert (resume().stage, tables_with(*VALUES)) == (Stage.FINISHED, {})
    with pytest.raises(ActionError, match="no legal hold"):
        call_command("hold", "remove", "--document", CPF, "--reason", "again")


def test_a_hold_on_the_other_party_defers_their_payment(source):
    receive(source, payout(1), payout(2, payer_document=OTHER_CPF))
    holds.add(ADMIN, OTHER_CPF, "lawsuit", timezone.now())
    assert (erase().stage, names()) == (Stage.DEFERRED, {"order-1": "", "order-2": NAME})


def test_an_open_dispute_defers_its_payment_until_it_ends(source):
    receive(source, payout(), PAID, DISPUTED)
    refusal = refuse(source, RESOLVED | {"payer_document": CPF})
    erasure = erase()
    assert (resume().stage, erasure.deferred_deliveries) == (Stage.DEFERRED, [refusal.pk])
    assert names() == {"order-1": "", "order-9": NAME} and erase() == erasure
    receive(source, RESOLVED)
    assert (resume().stage, tables_with(*VALUES)) == (Stage.FINISHED, {})


def test_a_cancelled_erasure_forgets_the_person_and_erases_no_more(source):
    receive(source, PAID, DISPUTED)
    requests.cancel(ADMIN, erase(), "withdrawn", timezone.now())
    receive(source, RESOLVED)
    assert (resume().stage, names(), listing.lines()) == (Stage.CANCELLED, {"order-9": NAME}, ([], 0))
    assert "ingest_erasure" not in tables_with(CPF)[CPF]


def test_nothing_is_erased_by_age_unless_it_is_set(source):
    receive(source, payout(), at=ago(9000))
    expire()
    assert names() == {"order-1": NAME}


def test_old_data_goes_in_batches_and_young_data_stays(source, settings, monkeypatch):
    monkeypatch.setattr(retention, "BATCH", 2)
    settings.RECIBO_RETAIN_DAYS = 30
    receive(source, *map(payout, range(1, 6)), payout(6, type="pix.novelty"), at=ago(31))
    refuse(source, payout(7), at=ago(31))
    receive(source, payout(8, FULANA), at=ago(29))
    before = books()
    assert retention.erase_old(timezone.now()) and Payment.objects.filter(counterparty="").count() == 2
    expire()
    rebuild(source)
    assert books() == before and list(tables_with(*VALUES, "Mantida")) == ["Mantida"]
    assert AuditEntry.objects.get(action="retention.erase").details == {"deliveries": 7, "days": 30}

    take_in(source, Origin.IMPORT, [Evidence(content.encode(payout(10)), ago(400))], timezone.now())
    expire()
    assert tables_with(*VALUES) == {}


def test_a_note_on_an_erased_payment_goes_when_it_is_old_itself(source, settings):
    settings.RECIBO_RETAIN_DAYS = 30
    [event] = receive(source, payout(), at=ago(31))
    expire()
    event.payment.notes.create(text="Zuzu phoned", author=User.objects.create())
    expire(days_later=29)
    assert tables_with("Zuzu")
    expire(days_later=31)
    assert not tables_with("Zuzu")


def test_holds_and_disputes_defer_erasing_by_age(source, settings):
    settings.RECIBO_RETAIN_DAYS = 30
    receive(source, PAID, DISPUTED, payout(1, FULANA), payout(2, {"counterparty_name": "Fulana Mantida"}), at=ago(31))
    refuse(source, payout(3, FULANA), at=ago(31))
    hold, _count = holds.add(ADMIN, OTHER_CPF, "lawsuit", timezone.now())
    expire()
    assert all(names().values()) and [row.deferred for row in retention.statuses(timezone.now())] == [4]
    holds.remove(ADMIN, hold, "settled")
    receive(source, RESOLVED)
    expire()
    assert tables_with(*VALUES, "Mantida", OTHER_CPF) == {}


@pytest.fixture
def listed(source, tmp_path):
    """The list of two erasures, and the database as it was before them."""
    receive(source, payout(), payout(2, {"counterparty_name": "Beto Ficante"}))
    refuse(source, payout(3, FULANA))
    with transaction.atomic():
        receive(source, payout(4, FULANA, recipient_document="39053344705"))
        for document in ("39053344705", CPF, OTHER_CPF):
            erase(document)
        call_command("erasures", "list", stdout=(out := io.StringIO()))
        transaction.set_rollback(True)
    (path := tmp_path / "erasures.jsonl").write_text(out.getvalue())
    return path


def test_a_list_is_applied_again_to_an_older_database(listed):
    assert not [value for value in VALUES if value in listed.read_text()]
    for said in ("Applied now: 2. Of people who are not here: 1", "Known already: 3"):
        call_command("erasures", "apply", listed, stdout=(out := io.StringIO()))
        assert said in out.getvalue()
    assert list(tables_with(*VALUES, "Mantida", "Ficante")) == ["Ficante"]
    assert len(listing.lines()[0]) == 3


def test_a_damaged_list_applies_nothing(listed):
    whole = listed.read_bytes()
    for damage in (b"{}", b"[1]", b"\xff", b'{"reference": '):
        listed.write_bytes(whole + damage)
        with pytest.raises(ActionError, match="Line 4"):
            call_command("erasures", "apply", listed)
    assert not Erasure.objects.exists()


@pytest.mark.slow
def test_digests_and_holds_outlast_a_new_key(listed, source, settings, tmp_path, monkeypatch):
    monkeypatch.setattr(secret_key, "_require_alone", lambda: None)
    first = erase()
    holds.add(ADMIN, OTHER_CPF, "lawsuit", timezone.now())
    (old := tmp_path / "old-key").write_text(settings.SECRET_KEY)
    secret_key.rotate(ADMIN, "new" * 20)
    settings.SECRET_KEY = "new" * 20
    assert requests.preview(CPF).earlier == first
    with pytest.raises(ActionError, match="another key"):
        call_command("erasures", "apply", listed)
    call_command("erasures", "apply", listed, "--key-file", old, stdout=io.StringIO())
    assert Erasure.objects.filter(stage=Stage.HELD).count() == 1

    settings.SECRET_KEY = "lost" * 20
    secret_key.reset(ADMIN, "lost", timezone.now())
    assert listing.lines() == ([], 4) and Hold.objects.get().person.documents == [OTHER_CPF]
