from datetime import timedelta

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext
from django.utils import timezone

from ingest.actions import search
from ingest.models.deliveries import Tally
from ingest.models.payments import Payment
from tests.db.dashboard.reader import words
from tests.db.dashboard.routes import client_of, token_client_of
from tests.histories import deliver, e2e, make_source, mono, pix, receive

pytestmark = pytest.mark.django_db

EVENT_ID = "7c9e6679-7425-40de-944b-e07fc1f90ae7"
UUID = "0b5e1c3a-9d2f-4a6b-8c7d-1e2f3a4b5c6d"
RETURN_ID = "D60701190202611041200aBcDeF12345"
SHORT_ID = "E9040088820260402095758709"
FILLER = "Comprovante de transferência Pix. Ag 0001 em 03/11/2026 às 12:00:07, R$ 50,00. "
JOAO = {"counterparty_name": "João da Conceição", "recipient_document": "01234567890"}
PASTES = {
    "ped-2026-001": [
        *("ped-2026-001", "  ped-2026-001\n", '"ped-2026-001"', "“ped-2026-001”.", "ped\u20112026\u2011001"),
        *("Pedido: ped-2026-001", e2e(1), f" {e2e(1)[:9]} {e2e(1)[9:21]}\n{e2e(1)[21:]}\t", f"\u200e{e2e(1)}\u00a0"),
        *(f"ID da transação: {e2e(1)}.", f"E2E {e2e(1)}", f"E2E ID:{e2e(1)}", "PIX1", "PIX 1"),
        *(RETURN_ID, f"{RETURN_ID[:16]} {RETURN_ID[16:]}", EVENT_ID, f" {EVENT_ID.upper()} "),
        *("1.234,56", "R$ 1.234,56", "R$\u00a01.234,56", "r$1234,56", "1234.56", "1,234.56", "-R$ 1.234,56"),
        *("1.234,56 reais", "Valor: R$ 1.234,56", "012.345.678-90 1.234,56", "R$ 1.234,56 01234567890"),
        *("joao 1.234,56", "João, R$ 1.234,56", "1.234,56, João", "João - R$ 1.234,56", "ped-2026 1234,56"),
        *(f"{e2e(1)} 1.234,56", "CPF: 012.345.678-90 R$ 1.234,56"),
    ],
    "ped-2026-001 ped-2026-002": [
        *("ped-2026", "ped-2026-00", "012.345.678-90", "01234567890", "1234567890", "012 345 678 90"),
        *("CPF 012.345.678-90", "cpf: 012345678-90.", "João da Conceição", "JOAO CONCEICAO", "conceicao joao"),
        *("Joa\u0303o", "joao concei", "Nome: João"),
        *("joao 012.345.678-90", "CPF 01234567890 João da Conceição"),
        "Nome: João, CPF: 012.345.678-90",
    ],
    "ped-2026-002": ["joao 50", "joao 012.345.678-90 50,00", "012.345.678-90 50,00", UUID, UUID.upper()],
    "nf-77": ["11.222.333/0001-81", "11222333000181", "CNPJ: 11.222.333/0001-81", "acai ltda", "Açaí"],
    "nf-78": ["12.ABC.345/01DE-35", "12abc34501de35", "d'avila", "D’Ávila", "davila", "DAVILA 100,00", "davil"],
    "nf-79": ["Sant'Ana", "santana"],
    "co-1": [
        *("1.020.304.050", "1020304050", "C.C. 1.020.304.050", "cédula 1020304050", "CC1020304050", "munoz pena"),
        *("$ 1.600.000", "1.600.000", "COP 1,600,000.00", "1.020.304.050 $ 1.600.000", "Muñoz 1600000", "trn_1"),
    ],
    "co-2": ["900.373.115-3", "NIT 900373115", "9003731153"],
    "qr-1": ["qr-1", "charge1", e2e(9)],
    "": [
        *(
            "ped-2027",
            "529.982.247-25",
            "maria",
            "maria 012.345.678-90",
            "9.999,99",
            "012.345.678-90 9,99",
            f"{e2e(1)} 50,00",
            "%",
            "_",
            "\\",
        ),
        *(RETURN_ID.lower(), "' OR 1=1 --", "\0", "da", "...", ":", "#" + "9" * 30, "9" * 200, "٣٣", "²"),
    ],
}


@pytest.fixture
def payments(source):
    first = pix("pix.payout.confirmed", 1, external_id="ped-2026-001", amount=12_345_600, **JOAO)
    receive(source, first, event_id=EVENT_ID)
    receive(
        source,
        pix("pix.payout.returned", 1, return_e2e_id=RETURN_ID, amount=10_000),
        pix("pix.payout.held", 2, external_id="ped-2026-002", amount=500_000, transaction_id=UUID, **JOAO),
        pix("pix.charge.paid", 3, external_id="nf-77", payer_document="11222333000181", counterparty_name="AÇAÍ LTDA"),
        pix("pix.charge.paid", 4, external_id="nf-78", payer_document="12ABC34501DE35", counterparty_name="D'Ávila"),
        pix("pix.charge.paid", 5, external_id="nf-79", end_to_end_id=SHORT_ID, counterparty_name="RUI SANTANA"),
        {"event_type": "pix.charge.created", "tx_id": "charge1", "external_id": "qr-1"},
        pix("pix.charge.paid", 9, tx_id="charge1", external_id=None),
    )
    person = {"name": "Iñigo Muñoz Peña", "document_number": "1020304050"}
    receive(
        make_source("mono", "mono"),
        mono("bank_transfer_approved", amount=160_000_000, external_id="co-1", payee=person),
        mono("bank_transfer_approved", "trn_2", external_id="co-2", payee={"document_number": "900373115"}),
    )


def found(text):
    return " ".join(sorted(Payment.objects.filter(search.find(text).where).values_list("external_id", flat=True)))


def ask(client, text):
    return client.post("/search/", {"q": text}, follow=True)


def test_whatever_the_customer_has_finds_the_payment(payments):
    wanted = {text: ids for ids, texts in PASTES.items() for text in texts}
    assert {text: ids for text in wanted if (ids := found(text)) != wanted[text]} == {}


def test_the_api_searches_alike(payments):
    results = token_client_of("support").get("/api/v1/payments", {"q": "012.345.678-90 50"}).json()["results"]
    assert [payment["external_id"] for payment in results] == ["ped-2026-002"]


def test_a_whole_external_id_beats_those_that_it_starts(source):
    receive(source, *(pix("pix.payout.confirmed", number) for number in (1, 10, 11)))
    assert (found("order-1"), found("order-")) == ("order-1", "order-1 order-10 order-11")


def test_the_start_of_a_name_finds_every_word_that_it_starts(source):
    names = ["Ana Silva", "Ana Silveira", "Ana Souza", "Rui Silva"]
    receive(source, *(pix("pix.charge.paid", n, counterparty_name=name) for n, name in enumerate(names, 1)))
    assert (found("ana silv"), found("ana silve"), found("ana silx")) == ("order-1 order-2", "order-2", "")


def test_an_amount_with_two_readings_finds_both(source):
    receive(source, pix("pix.charge.paid", 1, amount=15_000), pix("pix.charge.paid", 2, amount=15_000_000))
    assert found("1.500") == "order-1 order-2"


def test_our_own_number_finds_the_payment_or_the_event_that_shows_it(source):
    [event] = receive(source, pix("pix.charge.paid"))
    assert found(f"#{event.payment_id}") == found(f"#{event.pk}") == "order-1"


def test_a_single_hit_opens_directly(payments, support):
    payment = Payment.objects.get(external_id="nf-77")
    assert ask(support, "11.222.333/0001-81").redirect_chain == [(f"/payments/{payment.pk}/", 302)]


def test_results_keep_the_document_out_of_their_address_and_their_page(payments, support):
    page = ask(support, "012.345.678-90")
    [(address, _)] = page.redirect_chain
    assert "ped-2026-001" in words(page) and "ped-2026-002" in words(page)
    assert "345.678" not in address + page.text and "12345678" not in address + page.text
    assert "ped-2026-001" in words(support.get(address))
    assert "works only in the session that made it" in words(client_of("finance").get(address))


@pytest.mark.parametrize("text", ["order-", "joao", "012.345.678-90", "100,00", "joao 100"])
def test_many_hits_are_paged_with_none_lost(source, support, monkeypatch, text):
    monkeypatch.setattr(search, "FEW", 5)
    receive(source, *(pix("pix.payout.confirmed", number, **JOAO) for number in range(60)))
    first = ask(support, text)
    second = support.get(first.redirect_chain[0][0], {"cursor": first.context["page"].next})
    rows = [*first.context["page"].rows, *second.context["page"].rows]
    assert len(rows) == len(set(rows)) == 60


def test_an_event_that_joined_no_payment_is_shown(source, support):
    [event] = receive(source, pix("pix.payout.confirmed", amount="12,50"))
    page = ask(support, "order-1")
    assert "joined no payment" in words(page) and f'href="/events/{event.pk}/"' in page.text


def test_an_empty_result_says_whether_webhooks_may_be_missing(support):
    def says(sentence):
        page = words(ask(support, "nobody"))
        return sentence in page and "A missing webhook is not proof" in page

    now = timezone.now()
    assert says("There is no source yet")
    source = make_source()
    receive(source, pix("pix.charge.paid", 1), at=now - timedelta(hours=3))
    assert says("A source has sent nothing lately")
    receive(source, pix("pix.charge.paid", 2))
    Tally.objects.create(source=source, hour=now - timedelta(days=3), verdict="mismatch", deliveries=1)
    assert says("Webhooks are arriving, and none was refused")
    deliver(source, pix("pix.charge.paid", 3))
    assert says("Some deliveries have not been read")
    Tally.objects.create(source=source, hour=now - timedelta(hours=2), verdict="mismatch", deliveries=7)
    assert says("Deliveries were refused lately")


def test_a_blank_search_gets_help_and_a_long_one_a_refusal(support):
    assert "What you can search for" in words(ask(support, " \u200b "))
    assert "No payment matches" in words(ask(support, "a" * 10_000))
    assert "at most 10,000 characters" in words(ask(support, "a" * 10_001))
    refused = token_client_of("support").get("/api/v1/payments", {"q": "a" * 10_001})
    assert (refused.status_code, "at most 10,000 characters" in refused.text) == (400, True)


@pytest.mark.parametrize("filler", ["Pix enviado ", FILLER * 60])
def test_every_id_in_a_receipt_is_tried(payments, filler):
    unknown = "D04838403202611041200aaaaaaaaaaa"
    wanted = {
        f"ID da transação{e2e(1)}Ouvidoria": "ped-2026-001",
        f"Devolução {unknown} de {e2e(1)}": "ped-2026-001",
        f"ID:\n{e2e(1)[:20]}\n{e2e(1)[20:]}": "ped-2026-001",
        f"(id={SHORT_ID}).": "nf-79",
        f"transação{SHORT_ID}Ouvidoria": "nf-79",
        f"ID {SHORT_ID[:15]}\n{SHORT_ID[15:]}": "nf-79",
        f"Autenticação{UUID.upper()}": "ped-2026-002",
        f"evento {EVENT_ID}": "ped-2026-001",
        f"Pedido “nf-77”, trn_2 e {RETURN_ID}": "co-2 nf-77 ped-2026-001",
        f"João 012.345.678-90 {unknown}": "",
    }
    assert {text: ids for text in wanted if (ids := found(f"{filler}{text} {filler}")) != wanted[text]} == {}


def test_a_receipts_own_id_beats_a_shared_code_and_its_stray_numbers(source, monkeypatch):
    monkeypatch.setattr(search, "FEW", 3)
    receive(source, *(pix("pix.charge.paid", number, tx_id="static1") for number in range(1, 6)))
    receive(source, pix("pix.charge.paid", 6, external_id="2026"), pix("pix.charge.paid", 7, external_id="778899"))
    assert found(f"{FILLER} txid static1 conta 778899 {e2e(2)}") == "order-2"
    assert found(f"{FILLER} conta 778899 {e2e(77)}") == ""
    assert found(f"{FILLER} pedido 778899 pago") == "778899"


def test_a_receipt_of_many_ids_takes_no_more_queries(payments):
    def cost(count):
        with CaptureQueriesContext(connection) as captured:
            assert found(FILLER * 5 + " ".join(map(e2e, range(9, 9 + count)))) == "qr-1"
        return len(captured)

    assert cost(1) == cost(280) < 10


def test_a_known_document_with_another_name_is_listed_with_a_warning(payments, support):
    page = words(ask(support, "Maria 012.345.678-90"))
    assert "ped-2026-001" in page and "Compare the amount and the name" in page


@pytest.mark.parametrize(
    "receipt",
    [
        f"Pix enviado\nR$ 1.234,56\nJoão da Conceição\nID: {e2e(1)[:9]} {e2e(1)[9:]}\n03/11/2026",
        f"{e2e(1)} 50,00",
        f"Devolução {RETURN_ID} João",
    ],
)
def test_a_pasted_receipt_lists_the_payment_of_its_id_with_a_warning(payments, support, receipt):
    page = words(ask(support, receipt))
    assert "ped-2026-001" in page and "Compare the amount" in page
    assert "ped-2026-002" not in page and "No payment matches" not in page


def test_a_receipt_with_an_unknown_id_finds_nothing(payments, support):
    assert "No payment matches" in words(ask(support, f"João 1.234,56 {e2e(77)}"))
