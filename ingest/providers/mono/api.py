"""Mono's two APIs: Banking takes a key, and Bre-B a client. docs/lookups.md says how sure each fact is."""

from datetime import UTC

from ingest.providers import (
    CLIENT,
    KEY,
    Api,
    Credentials,
    Direction,
    Facts,
    Gap,
    Page,
    Period,
    Query,
    Question,
    Resource,
    Row,
    TokenRequest,
    Unclear,
    encode,
)

TRANSFERS = Resource("transfers", ("id",), "inserted_at", "external_id")
INTENTS = Resource("collection_intents", ("id",), "inserted_at", "external_id")
OUTGOING = Resource("outgoing_transfers", ("id",), "transaction_at", "external_id")
ATTEMPTS = Resource("attempts", ("id",), "inserted_at")
STEPS = ("created", "processing", "target_resolved", "held", "sent_to_breb_provider", "successful", "failed")
# For each resource, the webhook that announces each state. With None, no money has moved and none is sent.
TYPES: dict[str, dict[str, str | None]] = {
    TRANSFERS.name: {
        "approved": "bank_transfer_approved",
        **dict.fromkeys(["declined", "duplicated", "cancelled", "canceled"], "bank_transfer_rejected"),
        **dict.fromkeys(["created", "in_progress"], "bank_transfer_fallback_routing"),
    },
    INTENTS.name: {
        "approved_in_provider": "collection_intent_confirmed",
        "account_credited": "collection_intent_credited",
        "failed": "collection_intent_failed",
        **dict.fromkeys(["created", "in_progress"]),
    },
    OUTGOING.name: {state: f"outgoing_transfer.{state}" for state in STEPS},
    ATTEMPTS.name: {
        "successful": "collection.attempt_successful",
        **dict.fromkeys(["unsuccessful", "failed", "rejected"], "collection.attempt_unsuccessful"),
        **dict.fromkeys(["created", "processing"]),
    },
}


def _dated(resource: Resource, path: str, period: Period) -> Query:
    bounds = {"from": period.start, "until": period.end}
    params = {f"{resource.time}[{end}]": f"{at.astimezone(UTC):%Y-%m-%dT%H:%M:%SZ}" for end, at in bounds.items()}
    return Query(resource, path, params)


def _id(question: Question, prefix: str) -> str:
    return question.transaction_id if question.transaction_id.startswith(prefix) else ""


def _reference(question: Question, other: str) -> str:
    """The external_id, unless the payout is known to belong to the other API."""
    return "" if _id(question, other) else question.external_id


class Banking(Api):
    url = "https://api.cuentamono.com"
    credentials = (KEY, CLIENT)
    page_size = 500
    referenced = (Direction.OUT,)
    resources = (TRANSFERS, INTENTS, OUTGOING, ATTEMPTS)
    gaps: tuple[Gap, ...] = (Gap.CREDITS, Gap.INSTANT_PAYMENTS, Gap.CARDS, Gap.LATE_CHANGES)
    prefixes = ("trn_", "cint_")  # Of the ids that it lists.

    def using(self, credentials: Credentials) -> Api:
        return self if "key" in credentials else BreB()

    def headers(self, credentials: Credentials, token: str) -> dict[str, str]:
        return {"Authorization": f"Bearer {token or credentials['key']}"}

    def find(self, question: Question) -> list[Query]:
        return [
            *Query.where(TRANSFERS, "/v1/transfers", "id", _id(question, "trn_")),
            *Query.one(INTENTS, "/v1/collection_intents", _id(question, "cint_")),
            *Query.where(TRANSFERS, "/v1/transfers", "external_id", _reference(question, other="bbot_")),
        ]

    def during(self, period: Period) -> list[Query]:
        return [_dated(TRANSFERS, "/v1/transfers", period), Query(INTENTS, "/v1/collection_intents")]

    def paging(self, place: int, size: int) -> dict[str, int]:
        return {"page_number": place + 1, "page_size": size}

    def page(self, query: Query, answer: Row, place: int) -> Page:
        (rows,) = (value for value in answer.values() if isinstance(value, list))  # One list's key is not documented.
        return Page(rows, place + 1 < answer["pagination"]["total_pages"])

    def lists(self, facts: Facts) -> bool:
        return facts.ids.get("transaction_id", "").startswith(self.prefixes)

    def webhook(self, resource: str, row: Row) -> Row | None:
        if (state := str(row.get("state")).lower()) not in TYPES[resource]:
            raise Unclear("status")
        return {"event": {"type": type, "data": row}} if (type := TYPES[resource][state]) else None


class BreB(Banking):
    gaps = (Gap.CREDITS, Gap.BANK_TRANSFERS, Gap.LINKS, Gap.CARDS, Gap.LATE_CHANGES)
    prefixes = ("bbot_", "bbcolat_")

    def token_request(self, url: str, credentials: Credentials) -> TokenRequest:
        body = {"grant_type": "client_credentials", **{name: credentials[name] for name in CLIENT}}
        return TokenRequest(f"{url}/api/v1/oauth/token", {"Content-Type": "application/json"}, encode(body).decode())

    def find(self, question: Question) -> list[Query]:
        incoming = "" if question.direction == "out" else question.end_to_end_id
        return [
            *Query.one(OUTGOING, "/api/v1/outgoing_transfers", _id(question, "bbot_")),
            *Query.where(ATTEMPTS, "/api/v1/collections/attempts", "end_to_end_id", incoming),
            *Query.where(OUTGOING, "/api/v1/outgoing_transfers", "external_id", _reference(question, other="trn_")),
        ]

    def during(self, period: Period) -> list[Query]:
        return [
            _dated(OUTGOING, "/api/v1/outgoing_transfers", period),
            _dated(ATTEMPTS, "/api/v1/collections/attempts", period),
        ]
