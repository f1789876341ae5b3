"""Minha Konta (PIX, Brazil). docs/providers/minhakonta.md says how sure each fact is."""

from dataclasses import replace
from datetime import timedelta
from functools import lru_cache
from typing import NamedTuple

from ingest.providers import (
    CANCELLED_WORDS,
    FAILED_WORDS,
    PIX_REASONS,
    RETURNS,
    Direction,
    Dispute,
    Effect,
    Facts,
    Fields,
    Headers,
    Kind,
    Provider,
    Signature,
    State,
    Verdict,
    sign,
    well_formed,
)
from ingest.providers.minhakonta import wording
from ingest.providers.minhakonta.api import MinhaKontaApi


class Type(NamedTuple):
    effect: Effect
    kind: Kind
    direction: Direction
    state: State | None = None
    dispute: Dispute | None = None


CHARGE = (Kind.COLLECTION, Direction.IN)
PAYOUT = (Kind.PAYOUT, Direction.OUT)
TYPES = {
    "pix.charge.created": Type(Effect.REQUEST, *CHARGE, State.CREATED),
    "pix.charge.paid": Type(Effect.STEP, *CHARGE, State.SETTLED),
    "pix.charge.expired": Type(Effect.REQUEST, *CHARGE, State.EXPIRED),
    "pix.charge.cancelled": Type(Effect.REQUEST, *CHARGE, State.CANCELLED),
    "pix.payout.queued": Type(Effect.STEP, *PAYOUT, State.QUEUED),
    "pix.payout.processing": Type(Effect.STEP, *PAYOUT, State.PROCESSING),
    "pix.payout.held": Type(Effect.STEP, *PAYOUT, State.HELD),
    "pix.payout.confirmed": Type(Effect.STEP, *PAYOUT, State.SETTLED),
    "pix.payout.failed": Type(Effect.STEP, *PAYOUT, State.FAILED),
    "pix.payout.rejected": Type(Effect.STEP, *PAYOUT, State.FAILED),
    "pix.payout.returned": Type(Effect.RETURN, *PAYOUT),
    "pix.return.received": Type(Effect.RETURN, *PAYOUT),
    "pix.refund.requested": Type(Effect.BLOCK, *CHARGE, dispute=Dispute.OPEN),
    "pix.refund.completed": Type(Effect.REFUND_OR_RELEASE, *CHARGE, dispute=Dispute.OPEN),
    "pix.infraction.created": Type(Effect.DISPUTE, *CHARGE, dispute=Dispute.OPEN),
    "pix.infraction.defense_submitted": Type(Effect.DISPUTE, *CHARGE, dispute=Dispute.DEFENDED),
    "pix.infraction.resolved": Type(Effect.DISPUTE, *CHARGE, dispute=Dispute.CLOSED),
    "tef.transfer.sent": Type(Effect.STEP, Kind.TRANSFER, Direction.OUT, State.SETTLED),
    "tef.transfer.received": Type(Effect.STEP, Kind.TRANSFER, Direction.IN, State.SETTLED),
    "tef.transfer.failed": Type(Effect.STEP, Kind.TRANSFER, Direction.OUT, State.FAILED),
    "webhook.test": None,
}
RESULTS = {"AGREED": Dispute.LOST, "DISAGREED": Dispute.WON}
KEYS = {
    "type": "event_type",
    "status": "status",
    "account": "account_id",
    "external_id": "external_id",
    "amount": "amount",
    "fee": "fee_amount",
    "refunded_amount": "refunded_amount",
    "end_to_end_id": "original_end_to_end_id end_to_end_id e2e_id",
    "transaction_id": "transaction_id",
    "original_transaction_id": "original_transaction_id",
    "charge_id": "tx_id",
    "return_id": "return_e2e_id",
    "dispute_id": "infraction_id",
    "time": "paid_at completed_at created_at",
    "reason": "failure_reason reason_code return_reason infraction_type",
    "names": "counterparty_name",
    "documents": "payer_document recipient_document",
    "keys": "recipient_key",
    "deadline": "defense_deadline",
    "result": "analysis_result",
}
PERSONAL = "counterparty_name payer_name recipient_name payer_document recipient_document recipient_key description"


def _spellings(keys: str) -> tuple[str, ...]:
    """Each key at the top level and then in `data`, in snake_case and camelCase."""
    return tuple(
        place + spelling
        for key in keys.split()
        for place in ("", "data.")
        for spelling in dict.fromkeys([key, key[0] + "".join(map(str.capitalize, key.split("_")))[1:]])
    )


@lru_cache(maxsize=32)  # Every delivery has the same names.
def _brand(names: tuple[str, ...]) -> str | None:
    """The start of the provider's header names. The HMAC authenticates, so any brand will do."""
    brands = [name.removesuffix("signature") for name in names if name.endswith("-signature") and name.startswith("x-")]
    # A proxy may add a signature header of its own.
    return max(
        (brand for brand in brands if brand != "x-"),
        key=lambda brand: (f"{brand}timestamp" in names, "konta" in brand, f"{brand}event-id" in names),
        default=None,
    )


def _header(headers: Headers, suffix: str) -> str:
    if brand := _brand(tuple(headers)):
        return headers.get(brand + suffix, "").strip()
    return next((value.strip() for name, value in headers.items() if name.endswith(f"-{suffix}")), "")


class MinhaKonta(Provider):
    name = "minhakonta"
    label = "Minha Konta"
    time_zone = "America/Sao_Paulo"
    currency = "BRL"
    scale = 4
    paths = {name: _spellings(keys) for name, keys in KEYS.items()}
    types = TYPES
    api = MinhaKontaApi()
    signature_headers = ("X-Minha Konta-Signature", "X-Minha Konta-Timestamp")
    external_id_pattern = r"[a-zA-Z0-9._:-]{1,128}"
    replays = True
    paid_once = (Kind.PAYOUT, Kind.COLLECTION)
    personal = tuple(path for key in PERSONAL.split() for path in _spellings(key) if "." not in path)
    reasons = PIX_REASONS
    routes = wording.ROUTES
    advice = wording.ADVICE
    longest_queue = timedelta(hours=2)
    scheme = wording.SCHEME
    registration = wording.registration(
        [type for type in TYPES if type != "pix.payout.rejected"]
    )  # It refuses that one.
    registration_note = wording.REGISTRATION_NOTE
    when_silent = wording.WHEN_SILENT

    def signature(self, headers: Headers) -> Signature | Verdict:
        if not (brand := _brand(tuple(headers))):
            return Verdict.MISSING
        value = headers[f"{brand}signature"].strip()
        if value == "unsigned":
            return Verdict.UNSIGNED
        if not value.startswith("sha256="):
            return Verdict.MALFORMED
        return well_formed(headers.get(f"{brand}timestamp", "").strip(), value.removeprefix("sha256="))

    def sign(self, body: bytes, secret: str, timestamp: int, event_id: str) -> dict[str, str]:
        return {
            "X-MinhaKonta-Signature": f"sha256={sign(secret, timestamp, body)}",
            "X-MinhaKonta-Timestamp": str(timestamp),
            "X-MinhaKonta-Event-Id": event_id,
        }

    def event_id(self, headers: Headers) -> str:
        return _header(headers, "event-id")

    def header_type(self, headers: Headers) -> str:
        return _header(headers, "event-type")

    def describe(self, event: Facts, fields: Fields) -> Facts:
        if not (row := TYPES[event.type]):
            return event
        effect, dispute, status = row.effect, row.dispute, event.provider_status.lower()
        if effect == Effect.REFUND_OR_RELEASE and status == "settled":
            effect, dispute = Effect.REFUND, Dispute.LOST
        elif dispute:
            withdrawn = dispute == Dispute.CLOSED and status == "cancelled"
            dispute = RESULTS.get(fields.text("result").upper(), Dispute.CANCELLED if withdrawn else dispute)
        ids = fields.ids("end_to_end_id", "transaction_id", "original_transaction_id", "charge_id", "return_id")
        ids |= fields.ids("dispute_id") if dispute else {}
        returning = effect in RETURNS
        if (returning or row.state == State.SETTLED) and status in FAILED_WORDS + CANCELLED_WORDS:
            fields.problems.append("status")
        # A payout's earlier steps may give its amount. Nothing else gives that of a return or a paid charge.
        amounts = ("refunded_amount", "amount") if returning else ("amount",)
        return replace(
            event,
            effect=effect,
            state=row.state,
            kind=row.kind,
            direction=row.direction,
            keys=_identity(row, ids, fields),
            answers=f"charge:{ids['charge_id']}" if event.type == "pix.charge.paid" and "charge_id" in ids else "",
            ids=ids,
            amount=fields.money(*amounts, required=returning or event.type == "pix.charge.paid"),
            fee=fields.money("fee"),
            currency=self.currency,
            at=fields.time("time"),
            account=fields.text("account"),
            reason=fields.text("reason"),
            credit=event.type == "pix.return.received",
            dispute=dispute,
            deadline=fields.time("deadline") if dispute else None,
            names=fields.texts("names"),
            documents=fields.texts("documents"),
        )


def _identity(row: Type, ids: dict[str, str], fields: Fields) -> list[str]:
    if row.effect == Effect.REQUEST:
        spaces = {"charge_id": "charge", "transaction_id": "charge"}
    elif row.kind == Kind.TRANSFER:  # Its two sides share their id.
        spaces = {"transaction_id": f"tef-{row.direction}"}
    elif row.effect != Effect.STEP:  # A return's or a dispute's transaction_id is its own.
        spaces = {"end_to_end_id": "pix", "original_transaction_id": "transaction", "return_id": "return"}
    elif row.kind == Kind.COLLECTION and ids.keys() == {"charge_id"}:
        spaces = {"charge_id": "paid-charge"}
    else:
        spaces = {"end_to_end_id": "pix", "transaction_id": "transaction"}
    keys = [f"{space}:{ids[name]}" for name, space in spaces.items() if name in ids]
    if not keys:
        fields.problems += spaces
    return keys


provider = MinhaKonta()
