import json
from datetime import UTC, datetime
from hashlib import sha256

import pytest

from ingest.models.audit import AuditEntry
from ingest.models.payments import Note
from ingest.models.runs import Run
from tests.db.dashboard.reader import words
from tests.histories import e2e, make_source, mono, pix, rebuild, receive
from tests.runs import make_handler

pytestmark = pytest.mark.django_db

CPF = "529.982.247-25"


@pytest.fixture(autouse=True)
def reader_in_utc(settings):
    settings.RECIBO_TIME_ZONE = "UTC"


def url_of(source, *bodies):
    return f"/payments/{receive(source, *bodies)[0].payment_id}/"


@pytest.fixture
def mixed(source):
    receive(source, pix("pix.payout.held", 1, amount=500_000), at=datetime(2026, 11, 4, 1, tzinfo=UTC))
    receive(
        source,
        pix("pix.payout.confirmed", 2, fee_amount=350),
        pix("pix.payout.returned", 2, amount=300_000),
        pix("pix.charge.paid", 3, amount=12_345_600),
        pix("pix.refund.completed", 3, status="settled", amount=40_000),
        pix("pix.payout.confirmed", 4),
        pix("pix.payout.failed", 4),
        at=datetime(2026, 11, 4, 12, tzinfo=UTC),
    )
    receive(
        make_source("mono", "mono"),
        mono("bank_transfer_rejected", external_id="order-5"),
        mono("bank_transfer_approved", minute=1, external_id="order-5"),
        mono("card_transaction", "card_1", external_id="order-6"),
    )


def test_the_list_filters(mixed, support):
    wanted = {
        "": "123456",
        "state=held": "1",
        "state=open": "1",
        "state=paid": "2356",
        "kind=card": "6",
        "flag=reversed": "5",
        "dispute=lost": "3",
        "dispute=undecided": "",
        "source=mono": "56",
        "amount_min=1.234,56&source=pix": "3",
        "amount_min=50&amount_max=99,99": "1",
        "since=2026-11-04": "1234",
        "since=2026-11-04&zone=America/Sao_Paulo": "234",
        "until=2026-11-03&zone=America/Sao_Paulo&source=pix": "1",
    }
    rows = {query: support.get(f"/payments/?{query}").context["page"].rows for query in wanted}
    assert {query: "".join(sorted(row.external_id[-1] for row in rows[query])) for query in wanted} == wanted


def test_an_amount_with_two_readings_is_not_guessed(mixed, support):
    page = support.get("/payments/?amount_min=1.500")
    assert "can be read in two ways" in words(page) and not page.context["page"].rows


def test_a_long_lists_totals_load_separately_by_currency_and_add_up(mixed, support, monkeypatch):
    assert "Settled in" in support.get("/payments/?source=pix").text
    monkeypatch.setattr("dashboard.common.lists.PAGE_SIZE", 1)
    monkeypatch.setattr("dashboard.common.lists.MOST_COUNTED", 2)
    listed = support.get("/payments/?source=pix")
    assert 'hx-get="/payments/totals/?source=pix"' in listed.text and "Settled in" not in listed.text
    totals = words(support.get("/payments/totals/")).replace("\N{NO-BREAK SPACE}", " ")
    assert "BRL 4 Still open R$50.00 Settled in R$1,234.56 Settled out R$100.00 Fees R$0.035" in totals
    assert "Returned to us R$30.00 Returned to payers R$4.00 Net R$1,160.525 (1 with no known net" in totals
    assert "COP 1 Still open COP 0.00 Settled in COP 0.00 Settled out COP 2,400.00" in totals
    assert "COP" not in words(support.get("/payments/totals/?source=pix"))


def test_other_filters_get_other_totals(mixed, support):
    ids = {support.get("/payments/", {"amount_min": amount}).context["totals_id"] for amount in ("1.50", "150")}
    assert len(ids) == 2


def test_the_page_shows_the_money_the_attempts_and_a_timeline_of_links(source, support):
    make_handler()
    other = url_of(source, pix("pix.payout.failed", 2, external_id="order-1"))
    confirmed = pix("pix.payout.confirmed", fee_amount=350)
    events = receive(source, confirmed, confirmed, pix("pix.payout.returned", amount=300_000))
    page = support.get(f"/payments/{events[0].payment_id}/")
    assert "Gross R$100.00 Fee R$0.035 Returns R$30.00" in words(page) and "Net -R$70.035" in words(page)
    links = [other, *(f"/events/{event.pk}/" for event in events)]
    links += [f"/deliveries/{reading.pk}/" for event in events for reading in event.readings.all()]
    links += [f"/runs/{run.pk}/" for run in Run.objects.filter(event__in=events)]
    assert len(set(links)) == 8 and [link for link in links if f'href="{link}"' not in page.text] == []


def test_one_return_announced_twice_reads_as_one(source, support):
    twins = [pix(type, amount=300_000, return_e2e_id="D1") for type in ("pix.payout.returned", "pix.return.received")]
    page = words(support.get(url_of(source, pix("pix.payout.confirmed"), *twins)))
    assert (page.count("Return R$30.00"), page.count("The same return, announced again")) == (1, 1)


def test_the_page_shows_a_dispute_with_its_deadline(source, support):
    blocked = pix("pix.refund.requested", amount=400_000, defense_deadline="2026-11-05T12:00:00Z")
    page = words(support.get(url_of(source, pix("pix.charge.paid"), blocked)))
    assert "Deadline Nov 5, 2026 12:00:00 UTC" in page and "Blocked R$40.00" in page


def test_the_reply_has_a_language_of_its_own(source, support):
    page = support.get(url_of(source, pix("pix.charge.paid")), {"reply": "pt-br"})
    assert "100,00" in page.context["reply"] and "Paid: R$100.00" in words(page)


@pytest.mark.parametrize("part", ["", "evidence/"])
def test_personal_data_is_masked_until_an_audited_click(source, support, part):
    url = url_of(source, pix("pix.payout.failed", recipient_document=CPF, failure_reason=f"CPF {CPF} inválido")) + part
    assert CPF not in support.get(url).text
    assert CPF in support.post(url, {"reveal": "1"}).text
    assert AuditEntry.objects.get(action="payment.reveal").actor == "support"
    assert CPF not in support.get(url).text


def test_the_evidence_sheet_has_ids_times_and_signature_results(source, support):
    body = pix("pix.charge.paid", paid_at="2026-11-03T12:00:00Z")
    [event] = receive(source, body, event_id="evt-1", at=datetime(2026, 11, 3, 12, 1, tzinfo=UTC))
    sheet = words(support.get(f"/payments/{event.payment_id}/evidence/"))
    expected = [e2e(), "PIX1", "order-1", "evt-1", "12:00:00 UTC", sha256(json.dumps(body).encode()).hexdigest()]
    expected.append("12:01:00 UTC · Check of the sender: Verified")
    assert [text for text in expected if text not in sheet] == []


def test_an_open_page_hears_of_news(source, support):
    url = url_of(source, pix("pix.payout.held"))
    seen = {"seen": support.get(url).context["seen"]}
    assert support.get(f"{url}news/", seen).status_code == 204
    receive(source, pix("pix.payout.confirmed"))
    assert "There is news of this payment" in words(support.get(f"{url}news/", seen))


def test_an_open_page_hears_that_a_resend_was_paid(source, support):
    url = url_of(source, pix("pix.payout.failed", reason_code="AB03"))
    page = support.get(url)
    assert "It is safe to try again" in words(page)
    receive(source, pix("pix.payout.confirmed", 2, external_id="order-1"))
    news = support.get(f"{url}news/", {"seen": page.context["seen"], "reply": "pt-br"})
    page = support.get(news.context["url"])
    assert "safe to try again" not in words(page) and "concluído em outra tentativa" in page.context["reply"]


def test_payer_and_recipient_are_named_and_a_failed_payout_has_no_fee(source, support):
    parties = {"payer_document": "11222333000181", "recipient_document": CPF, "counterparty_name": "Ana Exemplo"}
    page = words(support.get(url_of(source, pix("pix.payout.failed", fee_amount=350, **parties))))
    assert "Payer •••81 Recipient Ana Exemplo •••25" in page and "Fee" not in page


def test_reveal_unmasks_the_reason_in_the_verdict_and_the_timeline(source, support):
    url = url_of(source, pix("pix.payout.failed", failure_reason=f"CPF {CPF} inválido"))
    assert words(support.post(url, {"reveal": "1"})).count(f"CPF {CPF} inválido") == 2


def test_a_note_sent_twice_is_one_note(source, support):
    url = url_of(source, pix("pix.payout.held"))
    for text in ("Called", "Called", "Called again"):
        support.post(f"{url}notes/", {"text": text})
    assert sorted(Note.objects.values_list("text", flat=True)) == ["Called", "Called again"]


def test_a_note_is_text_masked_audited_and_survives_a_rebuild(source, support):
    url = url_of(source, pix("pix.payout.held"))
    support.post(f"{url}notes/", {"text": f"<b>Called</b> about {CPF}"})
    rebuild(source)
    page = support.get(url)
    assert "&lt;b&gt;Called&lt;/b&gt; about •••25" in page.text and CPF not in page.text
    entry = AuditEntry.objects.get(action="note.add")
    assert (entry.actor, entry.details, entry.reason) == ("support", {"note": Note.objects.get().pk}, "")


@pytest.mark.parametrize(("text", "error"), [(" ", "required"), ("x" * 4001, "at most 4000"), ("a\0", "Null")])
def test_a_bad_note_is_refused_with_the_cause(source, support, text, error):
    url = url_of(source, pix("pix.payout.held"))
    assert error in words(support.post(f"{url}notes/", {"text": text}, headers={"HX-Request": "true"}))
    assert not Note.objects.exists()


def test_a_merged_payments_links_redirect_and_its_notes_follow(source, support):
    kept = url_of(source, pix("pix.payout.queued", end_to_end_id=None))
    merged = url_of(source, pix("pix.payout.held", transaction_id=None))
    support.post(f"{merged}notes/", {"text": "Written before"})
    receive(source, pix("pix.payout.confirmed"))
    support.post(f"{merged}notes/", {"text": "Written after"})
    rebuild(source)
    assert (support.get(merged)["Location"], support.get(f"{merged}evidence/")["Location"]) == (
        kept,
        f"{kept}evidence/",
    )
    assert "Written before" in words(support.get(kept)) and "Written after" in words(support.get(kept))


def test_a_charges_link_leads_to_the_payment_that_answered_it(source, support):
    charge = url_of(source, {"event_type": "pix.charge.created", "tx_id": "c1"})
    answer = url_of(source, pix("pix.charge.paid", tx_id="c1"))
    assert support.get(charge)["Location"] == answer and "pix.charge.created" in words(support.get(answer))


def test_a_payment_that_a_rebuild_emptied_says_so_and_keeps_its_notes(source, support):
    url = url_of(source, pix("pix.payout.held"))
    support.post(f"{url}notes/", {"text": "Still here"})
    source.field_paths = {"amount": ["event_type"]}
    source.save()
    rebuild(source)
    assert "left this payment with no event" in words(support.get(url)) and "Still here" in words(support.get(url))
