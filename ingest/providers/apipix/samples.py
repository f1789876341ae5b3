"""Situations at a bank with API Pix, in Efí's dialect. Amounts are strings in reais."""

from datetime import timedelta
from typing import Any

from ingest.providers import HEX, Body, Situation, Story

OWN_KEY = "7f3b9c52-1d4e-4a68-9b07-5c2e8a61d0f4"
STATIC_TXID = "balcao0001"


def _reais(centavos: int) -> str:
    return f"{centavos // 100}.{centavos % 100:02}"


def _centavos(pix: Body) -> int:
    return int(pix["valor"].replace(".", ""))


def _received(story: Story, txid: str = "") -> Body:
    payer, centavos = story.brazilian(), story.price(12_000, story.dice.choice([1, 100]))
    document = {"cpf" if len(payer.document) == 11 else "cnpj": payer.document}
    return {
        "endToEndId": story.end_to_end_id(),
        "txid": txid or story.token(32, HEX),
        "chave": OWN_KEY,
        "valor": _reais(centavos),
        "horario": story.time(),
        "gnExtras": {"tarifa": _reais(max(1, centavos // 100)), "pagador": {"nome": payer.name, **document}},
    }


def _sent(story: Story, status: str, horario: str | None, **extras: Any) -> Body:
    return {
        "endToEndId": story.end_to_end_id(),
        "tipo": "SOLICITACAO",
        "status": status,
        "chave": f"cliente{story.digits(5)}@example.com",
        "valor": _reais(story.price(25_000, 100)),
        "horario": horario,
        "gnExtras": {"idEnvio": "repasse" + story.token(12, HEX), **extras},
    }


def _say(story: Story, *pix: Body) -> Body:
    story.say({"pix": list(pix)})
    return pix[0]


def _return(story: Story, pix: Body, centavos: int, status: str = "DEVOLVIDO", nature: str = "ORIGINAL") -> Body:
    """The PIX comes again, with every return so far."""
    story.wait(hours=5)
    earlier = pix.get("devolucoes", [])
    times = {"solicitacao": story.time(), **({"liquidacao": story.time()} if status == "DEVOLVIDO" else {})}
    ids = {"id": str(len(earlier) + 1), "rtrId": story.end_to_end_id("D")}
    back = ids | {"valor": _reais(centavos), "natureza": nature, "horario": times, "status": status}
    return _say(story, pix | {"devolucoes": [*earlier, back]})


def pix_received(story: Story) -> None:
    _say(story, _received(story))


def several_in_one_body(story: Story) -> None:
    _say(story, _received(story), _sent(story, "REALIZADO", story.time()), _received(story))


def static_code_paid_twice(story: Story) -> None:
    _say(story, _received(story, STATIC_TXID))
    story.wait(seconds=20)
    _say(story, _received(story, STATIC_TXID))


def refunded_in_two_parts(story: Story) -> None:
    pix = _say(story, _received(story))
    _return(story, _return(story, pix, _centavos(pix) // 4), _centavos(pix) // 4)


def refund_failed(story: Story) -> None:
    pix = _say(story, _received(story))
    _return(story, pix, _centavos(pix), "NAO_REALIZADO")


def dispute_refunded(story: Story) -> None:
    pix = _say(story, _received(story))
    _return(story, pix, _centavos(pix), nature="MED_FRAUDE")


def pix_sent(story: Story) -> None:
    _say(story, _sent(story, "REALIZADO", story.time()))


def pix_not_sent(story: Story) -> None:
    _say(story, _sent(story, "NAO_REALIZADO", None, erro={"codigo": story.dice.choice(["AC03", "AC06"])}))


def sent_pix_returned(story: Story) -> None:
    pix = _say(story, _sent(story, "REALIZADO", story.time()))
    _return(story, pix, _centavos(pix))


def registration_test(story: Story) -> None:
    story.say({"evento": "teste_webhook", "data_criacao": story.time()})


SITUATIONS = [
    Situation(pix_received, 50),
    Situation(several_in_one_body, 5),
    Situation(static_code_paid_twice, 3),
    Situation(refunded_in_two_parts, 1, timedelta(hours=11)),
    Situation(refund_failed, 0.5, timedelta(hours=6)),
    Situation(dispute_refunded, 0.2, timedelta(hours=6)),
    Situation(pix_sent, 20),
    Situation(pix_not_sent, 2),
    Situation(sent_pix_returned, 0.5, timedelta(hours=6)),
    Situation(registration_test, 0.1),
]
