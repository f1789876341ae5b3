from functools import partial

import pytest

from ingest.providers.apipix import subjects
from ingest.testing import play
from tests.unit.providers import playing
from tests.unit.providers.playing import SECRET

outcome, moved, facts, verdict = (
    partial(one, "apipix") for one in (playing.outcome, playing.moved, playing.facts, playing.verdict)
)
PIX = {"endToEndId": "E1", "txid": "order1", "valor": "110.00", "horario": "2026-11-03T12:00:00Z"}
SENT = {"endToEndId": "E2", "tipo": "SOLICITACAO", "status": "REALIZADO", "valor": "40.00"}
SENT |= {"horario": "2026-11-03T12:00:00Z", "gnExtras": {"idEnvio": "out1", "tarifa": "0.50"}}


def body(*pix):
    return {"pix": list(pix)}


def back(number, valor="10.00", status="DEVOLVIDO", **more):
    times = {"solicitacao": "2026-11-04T12:00:00Z", "liquidacao": "2026-11-05T12:00:00Z"}
    return {"id": str(number), "rtrId": f"D{number}", "valor": valor, "status": status, "horario": times, **more}


def test_each_return_counts_once_however_often_it_is_listed():
    lists = back(1, status="EM_PROCESSAMENTO"), back(1), [back(1), back(2)], [back(3, status="NAO_REALIZADO"), back(2)]
    bodies = [body(PIX), *(body(PIX | {"devolucoes": one}) for one in lists)]
    assert outcome(*bodies) == ["order1 in partially_returned 110.00 0.00 20.00 90.00"]
    assert moved(*bodies) == ["2026-11-03 settled 110.00", *["2026-11-05 returned -10.00"] * 2]


def test_a_pix_that_comes_again_with_a_return_is_a_duplicate_and_each_handler_gets_its_own_part():
    played = play("apipix", [body(PIX, SENT), body(SENT, PIX | {"devolucoes": [back(1)]})])
    assert [(event.type, event.data) for event in played.events] == [
        ("pix.received", PIX),
        ("pix.sent", SENT),
        ("pix.returned", PIX | {"devolucoes": back(1)}),
    ]


def test_a_return_brings_the_pix_whose_first_notice_was_lost():
    assert outcome(body(PIX | {"devolucoes": [back(1, "110.00")]})) == ["order1 in returned 110.00 0.00 110.00 0.00"]


def test_a_med_refund_is_a_lost_dispute_only_once_it_is_made():
    waiting, made = (back(1, "110.00", one, natureza="MED_FRAUDE") for one in ("EM_PROCESSAMENTO", "DEVOLVIDO"))
    assert outcome(body(PIX | {"devolucoes": waiting})) == ["order1 in settled 110.00 0.00 0.00 110.00"]
    assert outcome(*(body(PIX | {"devolucoes": one}) for one in (waiting, made))) == [
        "order1 in returned 110.00 0.00 110.00 0.00 lost"
    ]


def test_a_static_code_is_paid_many_times_with_no_alarm():
    assert outcome(body(PIX), body(PIX | {"endToEndId": "E3"})) == ["order1 in settled 110.00 0.00 0.00 110.00"] * 2


def test_sent_pix_share_the_list():
    extras = {"idEnvio": "out2", "tarifa": "0.50", "erro": {"codigo": "AC03"}}
    failed = SENT | {"endToEndId": None, "status": "NAO_REALIZADO", "horario": None, "gnExtras": extras}
    assert outcome(body(PIX, SENT, failed), body(SENT | {"devolucoes": [back(1, "40.00")]})) == [
        "order1 in settled 110.00 0.00 0.00 110.00",
        "out1 out returned 40.00 0.50 40.00 -0.50",
        "out2 out failed 40.00 0.00 0.00 0.00",
    ]
    assert facts(body(failed))[0].reason == "AC03"


def test_a_pix_between_two_keys_of_the_account_is_two_payments():
    assert outcome(body(PIX), body(SENT | {"endToEndId": "E1"})) == [
        "order1 in settled 110.00 0.00 0.00 110.00",
        "out1 out settled 40.00 0.50 0.00 -40.50",
    ]


@pytest.mark.parametrize(
    ("odd", "problem"),
    [
        (PIX | {"valor": "110,00"}, "amount"),
        (PIX | {"valor": "-1.00"}, "amount"),
        (PIX | {"endToEndId": None}, "end_to_end_id"),
        (PIX | {"status": "SOMETHING_NEW"}, "status"),
        (SENT | {"status": None}, "status"),
        (PIX | {"devolucoes": [back(1, status="SOMETHING_NEW")]}, "status"),
        (PIX | {"devolucoes": ["text"]}, "status"),
        ("text", "type"),
    ],
)
def test_an_odd_item_is_named_and_costs_its_neighbours_nothing(odd, problem):
    *_, last, neighbour = facts(body(odd, SENT))
    assert (last.problem, last.effect, neighbour.problem) == (problem, None, "")


def test_the_ping_is_no_fault():
    [ping] = facts({"evento": "teste_webhook", "data_criacao": "2026-11-03T12:00:00Z"})
    assert (ping.type, ping.problem, ping.effect) == ("webhook.test", "", None)


@pytest.mark.parametrize(
    ("query", "wanted"),
    [
        (f"hmac={SECRET}", "verified"),
        (f"hmac={SECRET}/pix", "verified"),
        (f"hmac={SECRET}&ignorar=/pix", "verified"),
        (f"hmac={SECRET}x", "mismatch"),
        ("hmac=/pix", "mismatch"),
        ("hmac=", "mismatch"),
        ("", "missing"),
    ],
)
def test_the_token(query, wanted):
    assert verdict(b"{}", query=query) == wanted


@pytest.mark.parametrize(
    ("reported", "named", "wanted"),
    [
        ("CN=pix.bank.example,O=Bank,C=BR", "CN=pix.bank.example", True),
        ("CN=pix.bank.example,O=Bank,C=BR", "subject=C = BR, O = Bank, cn = pix.bank.example", True),
        (r"CN=pix,O=Ef\C3\AD\, S.A.", r"CN=pix,O=Efí\, S.A.", True),
        ("CN=pix.bank.example,O=Customer", "CN=pix.bank.example,O=Bank", False),
        ("CN=pix.bank.example.evil", "CN=pix.bank.example", False),
        (r"O=x\,CN=pix.bank.example,CN=other", "CN=pix.bank.example", False),
        ("CN=pix.bank.example, CN=other", "CN=pix.bank.example", False),
        ("CN=pix.bank.example", "", False),
        ("", "CN=pix.bank.example", False),
    ],
)
def test_a_certificate_counts_only_for_the_subject_that_the_source_names(reported, named, wanted):
    verifier = playing.Verifier(1, playing.PROVIDERS["apipix"], {}, 300, options={"subject": named})
    assert (verifier.prove(verifier.keep({}, "", reported), b"{}").verdict == "verified") is wanted


@pytest.mark.parametrize("named", ["pix.bank.example", "O=Bank", "/C=BR/CN=pix", "CN=", "CN=pix,Bank"])
def test_a_subject_that_would_match_nobody_or_everybody_is_refused(named):
    with pytest.raises(ValueError, match="with its CN"):
        subjects.check(named)
