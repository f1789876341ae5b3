"""API Pix, the standard of Brazil's central bank, with Efí's additions. docs/providers/apipix.md grades each fact."""

from dataclasses import replace
from typing import Any, NamedTuple

from ingest.providers import (
    N_,
    PIX_REASONS,
    TEST,
    Direction,
    Dispute,
    Effect,
    Facts,
    Fields,
    Headers,
    Instruction,
    Kind,
    Option,
    Provider,
    Reason,
    Request,
    Route,
    State,
    Verdict,
)
from ingest.providers.apipix import subjects
from ingest.providers.apipix.api import PixApi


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
REASONS = {
    "med_fraude": Reason(N_("fraud was reported"), public=False),
    "med_operacional": Reason(N_("a bank made an operational error")),
}


class ApiPix(Provider):
    name = "apipix"
    label = "API Pix"
    time_zone = "America/Sao_Paulo"
    currency = "BRL"
    scale = 0
    major_units = True
    paths = {name: keys.split() for name, keys in KEYS.items()}
    types = TYPES
    api = PixApi()
    personal = ("pagador", "favorecido", "chave", "infoPagador", "descricao", "motivo")
    reasons = PIX_REASONS | REASONS
    routes = {("pix.send", "pix.sent"): Route(returns=True), ("pix.",): Route(failure=None, returns=True)}

    tokens = ("?hmac",)
    suffixes = ("/pix",)
    covers = ()
    options = {
        "subject": Option(
            N_("Subject of the bank's certificate"),
            N_(
                "For mutual TLS, such as CN=pix.bank.example,O=Bank. A delivery is verified if the TLS front accepted "
                "a client certificate that has all these parts. Set it only once your front replaces the header "
                "X-Client-Subject on every request, as Recibo's HAProxy configuration does."
            ),
            check=subjects.check,
        )
    }
    scheme = N_(
        "The sender knew the token, or held the bank's client certificate. Neither signs the body or dates it, and "
        "the bank uses one certificate for all its customers."
    )
    registration = [
        Instruction(
            N_("With a token: choose a long random one, add it below as the secret, and register this URL."),
            "{url}?hmac=TOKEN&ignorar=",
        ),
        Instruction(
            N_(
                "With mutual TLS: give HAProxy the bank's authority, set the certificate's subject in this source's "
                "settings, and register this URL, with no token."
            ),
            "{url}",
        ),
        Instruction(N_("Register it once for each PIX key. The bank appends /pix by itself.")),
    ]
    registration_note = N_("A PIX with no txid is never notified. Only a sweep finds it.")

    def verify(self, request: Request, secret: str) -> Verdict:
        if "?hmac" not in request.headers:
            return Verdict.MISMATCH if request.subject else Verdict.MISSING
        # The bank appends /pix to the whole URL, and so to a token that stands last.
        return Verdict.VERIFIED if request.carries("?hmac", secret, f"{secret}/pix") else Verdict.MISMATCH

    def vouched(self, request: Request) -> bool:
        return subjects.matches(request.subject, request.options.get("subject", ""))

    def diagnose(self, request: Request, verdict: Verdict) -> str:
        if request.subject and not self.vouched(request):
            return N_(
                "Its client certificate was accepted by the TLS front, but the source does not name that subject."
            )
        if not request.subject and "x-client-subject" in request.headers:
            return N_("It names a client certificate, but did not come from an address in RECIBO_TRUSTED_PROXIES.")
        if not request.subject and "?hmac" not in request.headers:
            return N_(
                "It had no token, and no trusted proxy reported a client certificate. Efí sends one such request on "
                "purpose when a URL is registered, and expects the refusal."
            )
        return ""

    def sign(self, body: bytes, secret: str, timestamp: int, event_id: str) -> dict[str, str]:
        return {"?hmac": secret, "?ignorar": "/pix"}

    def split(self, payload: dict[str, Any]) -> list[dict[str, Any]]:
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

    def type_of(self, fields: Fields, headers: Headers) -> str:
        if named := fields.text("type"):
            return TEST if named == "teste_webhook" else named
        if fields.raw("end_to_end_id") is None and fields.raw("amount") is None:
            return ""
        if "devolucoes" in fields.payload:
            return RETURNED.get(fields.text("return_status").upper(), UNCLEAR)
        if _is_sent(fields) or fields.text("sent_status"):
            return SENT.get(fields.text("sent_status").upper(), UNCLEAR)
        return RECEIVED

    def describe(self, event: Facts, fields: Fields) -> Facts:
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
            currency=self.currency,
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


provider = ApiPix()
