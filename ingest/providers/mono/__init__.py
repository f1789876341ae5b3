"""Mono (Colombia): Banking, Core and Bre-B. docs/providers/mono.md says how sure each fact is."""

import re
from collections.abc import Mapping
from dataclasses import replace
from typing import Any, NamedTuple

from ingest.providers import (
    CANCELLED_WORDS,
    FAILED_WORDS,
    Direction,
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
from ingest.providers.mono import wording
from ingest.providers.mono.api import Banking


class Type(NamedTuple):
    kind: Kind
    direction: Direction | None  # None: `operation_type` must say.
    state: State | None  # None: `state` must say.
    states: Mapping[str, State] = {}  # Words in `state` that overrule the type.
    effect: Effect = Effect.STEP


BANK_STATES = {
    "created": State.CREATED,
    "in_progress": State.PROCESSING,
    "approved": State.SETTLED,
    "declined": State.FAILED,
    "duplicated": State.FAILED,
    "cancelled": State.CANCELLED,
    "canceled": State.CANCELLED,
}
# Only a collection's attempts move money, so a paid one is still waiting for the attempt that paid it.
COLLECTION_STATES = {
    "created": State.CREATED,
    "ready": State.CREATED,
    "minimum_paid": State.PROCESSING,
    "paid": State.PROCESSING,
    "discarded": State.CANCELLED,
    "failed": State.FAILED,
}
DENIALS = dict.fromkeys(FAILED_WORDS, State.FAILED) | dict.fromkeys(CANCELLED_WORDS, State.CANCELLED)
LAPSED = ("expired", "inactivity")
CARDS = {
    "authorization_approved": Type(Kind.CARD, Direction.OUT, State.SETTLED),
    "authorization_declined": Type(Kind.CARD, Direction.OUT, State.FAILED),
    "authorization_reversed": Type(Kind.CARD, Direction.OUT, State.CANCELLED),
    "withdrawal": Type(Kind.CARD, Direction.OUT, State.SETTLED),
    "refund": Type(Kind.CARD, Direction.IN, State.SETTLED),
    "credit_adjustment": Type(Kind.CARD, Direction.IN, State.SETTLED),
    "debit_adjustment": Type(Kind.CARD, Direction.OUT, State.SETTLED),
    "force_debit": Type(Kind.CARD, Direction.OUT, State.SETTLED),
    "reconciliation": Type(Kind.CARD, Direction.OUT, State.SETTLED),
}
OPERATIONS = {"credit": Direction.IN, "debit": Direction.OUT}
PAYOUT = (Kind.PAYOUT, Direction.OUT)
COLLECTION = (Kind.COLLECTION, Direction.IN)
TYPES: dict[str, Type | None] = {
    "bank_transfer_approved": Type(*PAYOUT, State.SETTLED, BANK_STATES),
    "bank_transfer_rejected": Type(*PAYOUT, State.FAILED, BANK_STATES),
    "bank_transfer_fallback_routing": Type(*PAYOUT, State.PROCESSING, BANK_STATES),
    "bank_transfer_change_final_state": Type(*PAYOUT, None, BANK_STATES),
    "batch_authorization_requested": None,
    "batch_sent": None,
    "batch_canceled": None,
    "batch_duplicated": None,
    "account_credited": Type(*COLLECTION, State.SETTLED),
    "collection_intent_confirmed": Type(*COLLECTION, State.PROCESSING),
    "collection_intent_credited": Type(*COLLECTION, State.SETTLED),
    "collection_intent_failed": Type(*COLLECTION, State.FAILED),
    "card_transaction": Type(Kind.CARD, Direction.OUT, State.SETTLED),
    **{f"card_transaction.{subtype}": row for subtype, row in CARDS.items()},
    "ledger_account_transaction_created": Type(Kind.LEDGER, None, State.SETTLED),
    "outgoing_transfer.created": Type(*PAYOUT, State.CREATED),
    "outgoing_transfer.processing": Type(*PAYOUT, State.PROCESSING),
    "outgoing_transfer.target_resolved": Type(*PAYOUT, State.PROCESSING),
    "outgoing_transfer.held": Type(*PAYOUT, State.PROCESSING),  # An ordinary step, not a review.
    "outgoing_transfer.sent_to_breb_provider": Type(*PAYOUT, State.PROCESSING),
    "outgoing_transfer.successful": Type(*PAYOUT, State.SETTLED),
    "outgoing_transfer.failed": Type(*PAYOUT, State.FAILED),
    **{f"collection.{word}": Type(*COLLECTION, state, {}, Effect.REQUEST) for word, state in COLLECTION_STATES.items()},
    "collection.updated": Type(*COLLECTION, State.CREATED, COLLECTION_STATES, Effect.REQUEST),
    "collection.attempt_successful": Type(*COLLECTION, State.SETTLED),
    "collection.attempt_unsuccessful": Type(*COLLECTION, State.FAILED),
}
PEOPLE = ("payee", "payer", "target.creditor", "expected_creditor", "expected_payers")
KEYS = {
    "status": "state",
    "subtype": "type",
    "operation": "operation_type",
    "account": "account_id tenant_account_id",
    "external_id": "external_id entity_id",
    "amount": "amount.amount amount",
    "currency": "amount.currency paid_amount.currency currency",
    "fee": "withdrawal_fee.amount",
    "transaction_id": "id",
    "end_to_end_id": "end_to_end_id",
    "original_transaction_id": "original_transaction_id reverts_id id_in_origin",
    "collection_id": "collection_id",
    "batch_id": "batch.id",
    "time": "updated_at transaction_at inserted_at",
    "reason": "declination_reason state_reason payment.provider_message fallback_reason",
    "description": "description",
    "names": " ".join(f"{person}.{key}" for person in PEOPLE for key in ("name", "full_name")),
    "documents": " ".join(f"{person}.document_number" for person in PEOPLE),
    "keys": "target.key_value query.value",
}
_CURRENCY = re.compile("[A-Z]{3}")
_DOCUMENT = re.compile(r"[0-9][0-9.-]{4,}[0-9]")


class Mono(Provider):
    name = "mono"
    label = "Mono"
    time_zone = "America/Bogota"
    currency = "COP"
    scale = 2
    paths = {"type": ["event.type"]} | {
        name: [f"event.data.{key}" for key in keys.split()] for name, keys in KEYS.items()
    }
    types = TYPES
    api = Banking()
    signature_headers = ("Mono-Signature",)
    secret_prefix = "whsec_"
    reverses = True
    personal = (*PEOPLE, "payer_account", "target.creditor_account", "target.key_value", "query.value", "description")
    reasons = wording.REASONS
    routes = wording.ROUTES
    scheme = wording.SCHEME
    registration = wording.REGISTRATION
    registration_note = wording.REGISTRATION_NOTE

    def signature(self, headers: Headers) -> Signature | Verdict:
        if "mono-signature" not in headers:
            return Verdict.MISSING
        parts = [part.strip().partition("=") for part in headers["mono-signature"].split(",")]
        timestamp = next((value for name, _, value in parts if name == "t"), "")
        return well_formed(timestamp, *(value for name, _, value in parts if name == "v1"))

    def sign(self, body: bytes, secret: str, timestamp: int, event_id: str) -> dict[str, str]:
        return {"Mono-Signature": f"t={timestamp},v1={sign(secret, timestamp, body)}"}

    def content(self, payload: Any) -> Any:
        if not isinstance(payload, dict):
            return payload
        if isinstance(payload.get("event"), dict):
            return {"event": payload["event"]}
        return {key: value for key, value in payload.items() if key != "timestamp"}

    def describe(self, event: Facts, fields: Fields) -> Facts:
        if not (row := TYPES[event.type]):
            return replace(event, ids={"batch_id": fields.text("transaction_id")}, at=fields.time("time"))
        if event.type == "card_transaction":
            row = CARDS.get(fields.text("subtype"), row)
        ids = fields.ids("transaction_id", "end_to_end_id", "original_transaction_id", "collection_id", "batch_id")
        state = row.states.get(event.provider_status.lower(), row.state)
        if state == State.SETTLED:
            state = DENIALS.get(event.provider_status.lower(), state)
        reason = fields.text("reason")
        if row.effect == Effect.REQUEST and state == State.CANCELLED and reason in LAPSED:
            state = State.EXPIRED
        direction = row.direction
        if row.kind in (Kind.CARD, Kind.LEDGER):
            direction = OPERATIONS.get(fields.text("operation").lower(), direction)
        space = row.kind if row.effect == Effect.STEP else "request"
        keys = [f"{space}:{ids[name]}" for name in ("transaction_id", "end_to_end_id") if name in ids]
        amount = fields.money("amount") if row.effect == Effect.STEP else None
        currency = fields.text("currency").upper() or (self.currency if amount is not None else "")
        needed = {
            "transaction_id": keys,
            "status": state,
            "operation": direction,
            "currency": not currency or _CURRENCY.fullmatch(currency),
        }
        fields.problems += [name for name, found in needed.items() if not found]
        names, documents = fields.texts("names"), fields.texts("documents")
        if event.type == "account_credited" and (description := fields.text("description")):
            # A credit names its payer only in free text.
            names.append(" ".join(_DOCUMENT.sub(" ", description).split()))
            documents += _DOCUMENT.findall(description)
        return replace(
            event,
            effect=row.effect,
            state=state,
            kind=row.kind,
            direction=direction,
            keys=keys,
            answers=f"request:{ids['collection_id']}" if row.effect == Effect.STEP and "collection_id" in ids else "",
            ids=ids,
            amount=amount,
            fee=fields.money("fee"),
            currency=currency if _CURRENCY.fullmatch(currency) else "",
            at=fields.time("time"),
            account=fields.text("account"),
            reason=reason,
            names=names,
            documents=documents,
        )


provider = Mono()
