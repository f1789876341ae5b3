import io
import json
from datetime import date, timedelta
from hashlib import sha256

import pytest
from django.core.management import call_command
from django.db import connection
from django.test.utils import CaptureQueriesContext
from django.utils import timezone

from ingest.actions import attention, closing, disputes, inbox, notes, outcomes, recovery, sources
from ingest.actions.attention import triage
from ingest.actions.audit import Actor
from ingest.actions.erasers import bodies, sessions
from ingest.actions.errors import ActionError
from ingest.actions.evidence import Evidence, take_in
from ingest.actions.privacy import access, erasing, requests
from ingest.actions.reconciliation import explanations, uploads
from ingest.actions.reprocessing import control
from ingest.actions.runs.recording import Result, record
from ingest.actions.statement import statement
from ingest.models.attention import Item
from ingest.models.audit import AuditEntry
from ingest.models.deliveries import Delivery
from ingest.models.erasures import Erasure, Stage
from ingest.models.events import Event
from ingest.models.payments import Payment
from ingest.models.people import User
from ingest.models.runs import AttemptOutcome, Run
from ingest.models.tallies import PayoutTally
from ingest.rules.facts import State
from ingest.rules.origins import Origin
from ingest.rules.outcomes import Recorded
from tests import runs
from tests.db.dashboard.routes import client_of
from tests.erasing import (
    ADMIN,
    CPF,
    DOTTED,
    FULANA,
    KEY,
    NAME,
    OTHER_CPF,
    VALUES,
    ZULMIRA,
    books,
    erase,
    finish,
    payout,
    tables_with,
)
from tests.histories import deliver, e2e, make_source, mono, pix, rebuild, receive
from tests.ledgers import reconcile, workbook

NOBODY = dict.fromkeys(ZULMIRA)
QUOTE = f"{NAME}, {DOTTED}, {KEY}"


def refuse(source, body, verdict="mismatch", **fields):
    delivery = deliver(source, body, **fields)
    delivery.unread.delete()
    Delivery.objects.filter(pk=delivery.pk).update(verdict=verdict)
    return delivery


def names():
    return dict(Payment.objects.values_list("external_id", "counterparty"))


def use_every_feature(source, now):
    staff = Actor("ana", "browser", User.objects.create(username="ana", role="admin"))
    User.objects.create(username="bia", role="finance")  # So that an outcome against the provider is a proposal.
    runs.make_handler(), runs.make_handler("wallet", subject="changes")
    past = now - timedelta(days=40)
    paid, failed, pending = receive(
        source,
        payout(1, description="para a Zuzu", payer={"address": "Rua das Zuzus 7"}),
        payout(2, type="pix.payout.failed", failure_reason=f"Conta de {NAME} encerrada"),
        payout(3, type="pix.payout.processing"),
        at=past,
        headers={"X-Customer": NAME},
    )
    receive(source, payout(4, type="pix.novelty"), payout(5, amount="many"), f"{{{QUOTE}".encode(), at=past)
    take_in(source, Origin.IMPORT, [Evidence(json.dumps(payout(6)).encode(), past)], now)
    runs.work(Result(AttemptOutcome.ERROR, f"KeyError: Zuzu {QUOTE}", traceback=f"in Zuzu {QUOTE}", answer=QUOTE))
    [other] = receive(source, payout(7, FULANA), at=past)
    refuse(source, payout(8))
    notes.add(staff, paid.payment, "Zuzu phoned")
    notes.add(staff, other.payment, f"Fulana is the sister of {QUOTE}. Zulmira agrees")
    disputes.attach(staff, paid.payment, "Zuzu.pdf", io.BytesIO(b"%PDF- Zuzu"))
    for event in (failed, pending):
        ending = Recorded(State.SETTLED, 100, 0, 0, past, outcomes.last_event_id(event.payment), {})
        outcomes.record(staff, event.payment, ending, f"Zulmira confirmed, {DOTTED}", now)
    control.start(staff, runs.preview(Run.objects.all(), external_id=CPF), f"for {QUOTE}", now)
    rows = [["external_id", "amount", "name"], ["order-1", 90, NAME], [NAME, 5, ""], ["order-9", f"see {CPF}", ""]]
    result = reconcile(workbook(Sheet=rows), source, save=True)
    explanations.explain(staff, result.lines.get(external_id="order-1"), "Zulmira kept the change", now)
    uploads.upload(staff, f"{NAME}.csv", f"external_id;amount\n{CPF};1\n".encode("utf-16"), [source], now)
    attention.check(now + timedelta(minutes=10))
    triage.take(staff, Item.objects.all(), f"asked {NAME}")
    closing.close(staff, closing.review(source, (now - timedelta(days=2)).date(), now), f"all but {QUOTE}", now)
    browser = client_of("support")
    browser.post("/search/", {"q": "zulmira"})
    return browser


@pytest.mark.slow
def test_after_every_feature_no_table_holds_the_person_and_the_money_is_the_same(source):
    browser = use_every_feature(source, timezone.now())
    before = books(), statement([source], date.min, source.closed_through)
    held = tables_with(*VALUES)
    assert len(set().union(*held.values())) >= 18
    assert not {"ingest_auditentry", "ingest_change"} & set().union(*held.values())

    erasure = erase(DOTTED, f"asked by {QUOTE}")

    assert erasure.stage == Stage.FINISHED
    assert [erasure.counts[kind] for kind in ("payments", "refusals", "ledgers", "attachments")] == [4, 1, 2, 1]
    for _ in ("as it is", "rebuilt"):
        assert tables_with(*VALUES, "Zuzu") == {}
        assert (books(), statement([source], date.min, source.closed_through)) == before
        rebuild(source)
    assert names()["order-7"] == "Fulana Mantida"
    assert tables_with("Fulana is the sister of [erased]", "[erased] kept the change", "KeyError: [erased]").keys() == {
        *("Fulana is the sister of [erased]", "[erased] kept the change", "KeyError: [erased]")
    }
    assert browser.get("/payments/").status_code == 200


def test_a_reason_in_words_goes_and_a_code_stays_also_in_the_overview(source):
    failed = {"type": "pix.payout.failed"}
    receive(
        source, payout(1, **failed, failure_reason="Conta da Zuzu encerrada"), payout(2, **failed, reason_code="AC07")
    )
    erase()
    for _ in ("as it is", "rebuilt"):
        assert dict(Payment.objects.values_list("external_id", "reason")) == {"order-1": "[erased]", "order-2": "AC07"}
        assert dict(PayoutTally.objects.values_list("reason", "payouts")) == {"[erased]": 1, "AC07": 1}
        rebuild(source)


def test_a_delivery_keeps_its_digest_its_verdict_and_the_date(source):
    [event] = receive(source, payout(fee_amount=350))
    body = bytes(event.delivery.body)
    erase()
    delivery = Delivery.objects.get()
    assert (delivery.original["sha256"], delivery.verdict) == (sha256(body).hexdigest(), "verified")
    assert delivery.erased_at and not [name for name in delivery.headers if "signature" in name]
    assert json.loads(delivery.body) == payout(person=dict.fromkeys(ZULMIRA, ""), fee_amount=350)


@pytest.mark.slow
def test_replays_and_later_evidence_bring_nothing_back(source):
    receive(source, payout(), event_id="first")
    erase()
    receive(source, payout(), event_id="first")
    receive(source, payout(), event_id="another")
    assert Event.objects.count() == 1
    receive(source, payout(type="pix.payout.returned", amount=300_000, return_e2e_id="D1"))
    receive(source, payout(type="pix.payout.returned", amount=1, return_e2e_id="D2", status="failed"))
    receive(source, payout(type="pix.novelty"))
    assert tables_with(*VALUES) == {}
    assert Payment.objects.get().net == -70
    receive(source, payout(2))
    assert names()["order-2"] == NAME  # A new payment is no evidence of an old one.


def test_a_payment_that_joins_an_erased_one_is_erased(source):
    receive(source, payout(end_to_end_id=None), payout(person={"counterparty_name": "Zuzu"}, transaction_id=None))
    erase()
    receive(source, payout(person=NOBODY, type="pix.payout.processing"))
    assert (Payment.objects.count(), tables_with("Zuzu")) == (1, {})


def test_the_webhook_of_an_erased_import_is_erased(source):
    line = Evidence(json.dumps(payout()).encode(), timezone.now())
    take_in(source, Origin.IMPORT, [line], timezone.now())
    erase()
    assert not take_in(source, Origin.IMPORT, [line], timezone.now()).new
    receive(source, payout())
    assert (Event.objects.get().origin, tables_with(*VALUES)) == ("webhook", {})


def test_an_erased_doubtful_duplicate_can_be_promoted_once(source):
    back = payout(type="pix.payout.returned", amount=300_000)
    receive(source, payout(), back)
    receive(source, back, event_id="second")
    erase()
    inbox.promote(ADMIN, Delivery.objects.latest("id").pk, "two returns", timezone.now())
    receive(source, back, event_id="second")
    assert Delivery.objects.latest("id").reading.duplicate == "plain"
    assert (Payment.objects.get().net, tables_with(*VALUES)) == (-40, {})


def test_another_persons_delivery_under_the_same_event_id_stays(source):
    receive(source, payout(), payout(2, FULANA), event_id="reused")
    erase()
    assert list(tables_with(*VALUES, "Mantida")) == ["Mantida"]


def test_the_inbox_asks_nothing_more_until_something_is_erased(source):
    with CaptureQueriesContext(connection) as queries:
        receive(source, payout())
    assert not [query for query in queries if 'erased_at" IS' in query["sql"] or "ingest_retention" in query["sql"]]


def test_payments_with_only_a_name_or_a_key_are_the_persons(source):
    own = {"payer_document": "11222333000181"}
    receive(
        source,
        payout(1),
        payout(2, own, counterparty_name="ZULMIRA CONCEICAO APAGADA"),
        payout(3, own, recipient_key=KEY.upper()),
        payout(4, {"recipient_key": CPF}),
        payout(5, {"counterparty_name": NAME, "recipient_document": "***.982.247-**"}),
        payout(6, {"counterparty_name": "Conceição Apagada Souza"}),
    )
    assert erase().counts["payments"] == 5
    assert list(tables_with("Zulmira", CPF, "Apagada Souza")) == ["Apagada Souza"]


def test_a_namesake_keeps_their_data_and_the_certificate_says_what_is_in_doubt(source):
    receive(source, payout(1), payout(2, FULANA, counterparty_name=NAME), payout(3, {"counterparty_name": NAME}))
    theirs = refuse(source, payout(4, FULANA, counterparty_name=NAME))
    assert erase().counts["ambiguous"] == 1
    assert names() == {"order-1": "", "order-2": NAME, "order-3": NAME}
    assert not Delivery.objects.get(pk=theirs.pk).erased_at


def test_an_external_id_that_is_the_document_stays_and_is_reported(source):
    receive(source, payout(external_id=CPF, recipient_key=CPF))
    before = books()
    assert erase().counts["kept_ids"] == 1
    rebuild(source)
    assert books() == before and tables_with("Zulmira") == {}
    assert bytes(Delivery.objects.get().body).count(CPF.encode()) == 1


def test_a_short_document_is_not_taken_for_an_amount(db):
    source = make_source("banco", "mono")
    receive(source, mono("bank_transfer_approved", payee={"name": "Luz Borrada", "document_number": "79123456"}))
    other = refuse(source, mono("bank_transfer_approved", "trn_2", amount=79123456))
    erase("C.C. 79.123.456")
    assert not Delivery.objects.get(pk=other.pk).erased_at and tables_with("Borrada") == {}


@pytest.mark.slow
def test_a_body_of_several_people_loses_only_this_persons(db):
    def entry(number, name, cpf):
        payer = {"pagador": {"nome": name, "cpf": cpf}, "infoPagador": f"rent of flat {number}0{number}"}
        return {
            "endToEndId": e2e(number),
            "txid": f"tx{number}",
            "valor": "10.00",
            "horario": "2026-11-03T12:00:00Z",
        } | payer

    source = make_source("banco", "apipix")
    body = {
        "pix": [entry(1, "Fulana Mantida", OTHER_CPF), entry(2, NAME, CPF), entry(3, "Beto Ficante", "39053344705")]
    }
    receive(source, body)
    before = books()
    erase()
    receive(source, body, {"pix": body["pix"][::-1]})
    rebuild(source)
    assert books() == before and tables_with(*VALUES, "flat 202") == {}
    assert names() == {"tx1": "Fulana Mantida", "tx2": "", "tx3": "Beto Ficante"}
    assert all(json.loads(one.body)["pix"].count(body["pix"][0]) == 1 for one in Delivery.objects.all())
    erase(OTHER_CPF)
    assert list(tables_with("Mantida", "flat 101", "Ficante")) == ["Ficante"]


def test_unread_deliveries_are_read_first_and_a_refusal_is_never_recovered(db):
    source = sources.add_source(ADMIN, "pix", "minhakonta", "secret")
    deliver(source, payout(1))
    refuse(source, payout(2))
    assert recovery.preview(source, timezone.now()).recovered == 1
    call_command("erase", document=CPF, reason="asked", stdout=(out := io.StringIO()))
    assert "can no longer be recovered: 1" in out.getvalue()
    assert recovery.preview(source, timezone.now()).checked == 0
    assert (Payment.objects.get().net, tables_with(*VALUES)) == (-100, {})


def test_only_a_thorough_erasure_reads_the_fields_that_no_index_covers(source):
    receive(source, payout(1), payout(2, FULANA, description=f"for {DOTTED}"))
    erase()
    assert list(tables_with(*VALUES)) == [DOTTED]
    erase(thorough=True)
    assert tables_with(*VALUES) == {}


@pytest.mark.parametrize(
    ("document", "message"),
    [
        *((document, "not a document") for document in ("", "zulmira", "%", "000.000.000-00")),
        ("529.982.247-26", "check digits"),
        ("390.533.447-05", "Nothing is held"),
    ],
)
def test_an_unknown_or_malformed_document_erases_nothing(source, document, message):
    receive(source, payout())
    with pytest.raises(ActionError, match=message):
        call_command("erase", document=document, reason="asked")
    assert not Erasure.objects.exists() and names() == {"order-1": NAME}


def test_a_dry_run_erases_nothing_and_a_repeat_finds_the_certificate(source):
    receive(source, payout())
    call_command("erase", document=CPF, dry_run=True, stdout=(out := io.StringIO()))
    assert "Payments: 1" in out.getvalue() and names() == {"order-1": NAME}
    for _ in range(2):
        call_command("erase", document=CPF, reason="asked", stdout=(out := io.StringIO()))
    assert "already erased" in out.getvalue() and Erasure.objects.count() == 1


@pytest.mark.slow
def test_the_companys_own_document_needs_saying_so(source):
    receive(source, *(payout(n, FULANA, payer_document=CPF, recipient_document=f"{10**10 + n}") for n in range(21)))
    with pytest.raises(ActionError, match="own document"):
        erase()
    assert erase(own=True).counts["payments"] == 21


@pytest.mark.parametrize("place", [(bodies, "erase_parts"), (sessions, "erase")])
def test_it_goes_on_after_a_crash(source, monkeypatch, place):
    monkeypatch.setattr(erasing, "BATCH", 1)
    receive(source, payout(1), payout(2), payout(3))
    notes.add(Actor("ana", "cli", User.objects.create()), receive(source, payout(4, FULANA))[0].payment, QUOTE)
    erasure = requests.start(ADMIN, requests.preview(CPF), "asked", timezone.now())
    erasing.step(erasure, timezone.now()), erasing.step(erasure, timezone.now())
    with monkeypatch.context() as patch, pytest.raises(ZeroDivisionError):
        patch.setattr(*place, lambda *_: 1 / 0)
        finish(erasure)
    receive(source, payout(5))
    assert finish(Erasure.objects.get()).counts["payments"] == 4
    assert tables_with(*VALUES) == {}


def test_it_waits_for_an_attempt_that_was_given_the_whole_payload(source):
    runs.make_handler()
    receive(source, payout())
    [claim] = runs.claim_due()
    erasure = erase()
    assert erasure.stage == Stage.ERASING
    record([(claim, Result(AttemptOutcome.ERROR, f"ValueError: {QUOTE}"))])
    assert finish(erasure).stage == Stage.FINISHED and tables_with(*VALUES) == {}


def test_an_export_holds_the_persons_data_and_nobody_elses(source):
    [event, *_] = receive(
        source, payout(1), payout(2, FULANA), payout(3, {"counterparty_name": NAME}, description="unsure")
    )
    notes.add(Actor("ana", "cli", User.objects.create()), event.payment, "phoned")
    refuse(source, payout(4))
    text = access.export(ADMIN, requests.preview(CPF), f"asked by {NAME}", timezone.now()).decode()
    held = json.loads(text)
    [payment] = held["payments"]
    assert (payment["amount"], payment["notes"], payment["events"][0]["payload"]) == ("100.00", ["phoned"], payout(1))
    assert held["other_deliveries"][0]["events"] == [{"payload": payout(4)}]
    assert len(held["payments_with_only_the_name"]) == 1 and "Mantida" not in text and "unsure" not in text
    assert AuditEntry.objects.get(action="person.export").reason == "asked by [erased]"


def test_a_charge_is_erased_with_the_pix_that_pays_it(source):
    payer = {"counterparty_name": NAME, "payer_document": CPF}
    receive(source, pix("pix.charge.created", end_to_end_id=None, transaction_id=None, tx_id="qr", **payer))
    erase()
    receive(source, pix("pix.charge.paid", tx_id="qr", **payer))
    assert (Payment.objects.get().net, tables_with(*VALUES)) == (100, {})
