"""What a list of PIX means."""

from dataclasses import replace
from typing import Any, NamedTuple

from ingest.providers import (
    TEST,
    Direction,
    Dispute,
    Effect,
    Facts,
    Fields,
    Kind,
    State,
)


class Type(NamedTuple):
    effect: Effect
    state: State | None = None


# The standard has no types. These names are ours, by the `status` of a sent PIX or of a return.
RECEIVED = "pix.received"
SENT = {"EM_PROCESSAMENTO": "pix.sending", "REALIZADO": "pix.sent", "NAO_REALIZADO": "pix.send_failed"}
RETURNED = {"EM_PROCESSAMENTO": "pix.returning", "DEVOLVIDO": "pix.returned", "NAO_REALIZADO": "pix.return_failed"}
UNCLEAR = "pix.unclear"  # Its status is none of those.
TYPES = {
    RECEIVED: Type(Effect.STEP, State.SETTLED),
    "pix.sending": Type(Effect.STEP, State.PROCESSING),
    "pix.sent": Type(Effect.STEP, State.SETTLED),
    "pix.send_failed": Type(Effect.STEP, State.FAILED),
    "pix.returning": Type(Effect.NOTE),
    "pix.returned": Type(Effect.RETURN),
    "pix.return_failed": Type(Effect.NOTE),
    UNCLEAR: Type(Effect.NOTE),
}
PEOPLE = ("pagador", "gnExtras.pagador", "favorecido", "favorecido.identificacao", "favorecido.contaBanco")
KEYS = {
    "type": "evento",
    "status": "devolucoes.status status",
    "operation": "tipo",
    "payout_id": "gnExtras.idEnvio",
    "external_id": "gnExtras.idEnvio txid",
    "end_to_end_id": "endToEndId",
    "amount": "valor",
    "fee": "gnExtras.tarifa",
    "time": "horario.liquidacao horario.solicitacao horario",
    "reason": "gnExtras.erro.codigo",
    "sent_status": "status",
    "return_status": "devolucoes.status",
    "return_id": "devolucoes.rtrId",
    "return_number": "devolucoes.id",
    "return_amount": "devolucoes.valor",
    "return_time": "devolucoes.horario.liquidacao devolucoes.horario.solicitacao",
    "return_nature": "devolucoes.natureza",
    "names": " ".join(f"{person}.nome" for person in PEOPLE),
    "documents": " ".join(f"{person}.{key}" for person in PEOPLE for key in ("cpf", "cnpj")),
    "keys": "favorecido.chave",
}


def split(payload: dict[str, Any]) -> list[dict[str, Any]]:
    """Each PIX with no returns, so that it is a duplicate when it comes again, and then with each return alone."""
    if payload.get("pix") is None:
        return [payload]
    parts = []
    for pix in _listed(payload["pix"]):
        if not isinstance(pix, dict):
            parts.append({"pix": pix})  # Kept, as an unreadable event.
            continue
        plain = {key: value for key, value in pix.items() if key != "devolucoes"}
        parts += [plain, *(plain | {"devolucoes": one} for one in _listed(pix.get("devolucoes") or []))]
    return parts


def type_of(fields: Fields) -> str:
    if named := fields.text("type"):
        return TEST if named == "teste_webhook" else named
    if fields.raw("end_to_end_id") is None and fields.raw("amount") is None:
        return ""
    if "devolucoes" in fields.payload:
        return RETURNED.get(fields.text("return_status").upper(), UNCLEAR)
    if _is_sent(fields) or fields.text("sent_status"):
        return SENT.get(fields.text("sent_status").upper(), UNCLEAR)
    return RECEIVED


def describe(event: Facts, fields: Fields) -> Facts:
    row, ids, is_sent = TYPES[event.type], fields.ids("end_to_end_id"), _is_sent(fields)
    if event.type == UNCLEAR:
        fields.problems.append("status")
    if not (known_by := ids.get("end_to_end_id") or fields.text("payout_id")):
        fields.problems.append("end_to_end_id")
    event = replace(
        event,
        effect=row.effect,
        state=row.state,
        kind=Kind.PAYOUT if is_sent else Kind.COLLECTION,
        direction=Direction.OUT if is_sent else Direction.IN,
        # A PIX between two keys of one account is both sent and received, under one end-to-end id.
        keys=[f"{'sent' if is_sent else 'pix'}:{known_by}"],
        ids=ids,
        currency="BRL",
        names=fields.texts("names"),
        documents=[document for document in fields.texts("documents") if "*" not in document],
    )
    if not row.state:
        return _returning(event, fields)
    is_settled = row.state == State.SETTLED
    return replace(
        event,
        amount=fields.money("amount", required=is_settled),
        fee=fields.money("fee") if is_settled else None,
        at=fields.time("time"),
        reason=fields.text("reason"),
    )


def _returning(event: Facts, fields: Fields) -> Facts:
    # A return's `id` is chosen by the merchant, and is unique only within its PIX.
    number, nature = fields.text("return_number"), fields.text("return_nature")
    return_id = fields.text("return_id") or (number and f"{event.ids.get('end_to_end_id')}/{number}")
    is_done, is_disputed = event.effect == Effect.RETURN, nature.upper().startswith("MED_")
    if is_done and not return_id:
        fields.problems.append("return_id")
    is_lost = is_done and is_disputed and event.direction == Direction.IN
    return replace(
        event,
        effect=Effect.REFUND if is_lost else event.effect,
        dispute=Dispute.LOST if is_lost else None,
        ids=event.ids | ({"return_id": return_id} if return_id else {}),
        amount=fields.money("return_amount", required=is_done),
        at=fields.time("return_time"),
        reason=nature if is_disputed else "",
    )


def _is_sent(fields: Fields) -> bool:
    is_request = fields.text("operation").upper() == "SOLICITACAO"
    return is_request or bool(fields.text("payout_id")) or fields.text("sent_status").upper() in SENT


def _listed(value: Any) -> list[Any]:
    """The standard's schema has a list of returns, and its example a single one."""
    return value if isinstance(value, list) else [value]
