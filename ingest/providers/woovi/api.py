"""Woovi's API. docs/lookups.md says how sure each fact is."""

from datetime import UTC

from ingest.providers import (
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
    Unclear,
)

TRANSACTIONS = Resource("transactions", ("endToEndId", "type"), "time", "charge.correlationID")
PAYMENTS = Resource("payments", ("payment.correlationID",), "transaction.time", "payment.correlationID")
# The webhook for each status of a payout. With None, no money has moved and none is sent.
MOVEMENTS = {
    "CONFIRMED": "OPENPIX:MOVEMENT_CONFIRMED",
    **dict.fromkeys(["FAILED", "DENIED", "REJECTED"], "OPENPIX:MOVEMENT_FAILED"),
    "REMOVED": "OPENPIX:MOVEMENT_REMOVED",
    **dict.fromkeys(["CREATED", "APPROVED", "IN_PROCESSING"]),
}
RECEIVED = {"PAYMENT": "OPENPIX:TRANSACTION_RECEIVED", "REFUND": "OPENPIX:TRANSACTION_REFUND_RECEIVED"}


def _movement(status: object, body: Row) -> Row | None:
    if str(status) not in MOVEMENTS:
        raise Unclear("status")
    return body | {"event": event} if (event := MOVEMENTS[str(status)]) else None


class WooviApi(Api):
    url = "https://api.woovi.com"
    unknown = 400
    referenced = (Direction.OUT,)
    lists_references = False
    resources = (TRANSACTIONS, PAYMENTS)
    gaps = (Gap.BOLETOS, Gap.DISPUTES)

    def headers(self, credentials: Credentials, token: str) -> dict[str, str]:
        return {"Authorization": credentials["key"]}

    def find(self, question: Question) -> list[Query]:
        return [
            *Query.one(PAYMENTS, "/api/v1/payment", question.external_id),
            *Query.one(TRANSACTIONS, "/api/v1/transaction", question.end_to_end_id),
        ]

    def during(self, period: Period) -> list[Query]:
        bounds = {"start": period.start, "end": period.end}
        params = {name: f"{at.astimezone(UTC):%Y-%m-%dT%H:%M:%SZ}" for name, at in bounds.items()}
        return [Query(TRANSACTIONS, "/api/v1/transaction", params)]

    def paging(self, place: int, size: int) -> dict[str, int]:
        return {"skip": place * size, "limit": size}

    def page(self, query: Query, answer: Row, place: int) -> Page:
        return Page(answer["transactions"], answer["pageInfo"]["hasNextPage"])

    def row(self, query: Query, answer: Row) -> Row:
        return answer if query.resource == PAYMENTS else answer.get("transaction", answer)

    def lists(self, facts: Facts) -> bool:
        return facts.direction == Direction.OUT or "end_to_end_id" in facts.ids

    def webhook(self, resource: str, row: Row) -> Row | None:
        if resource == PAYMENTS.name:
            return _movement(row["payment"].get("status"), row)
        type, status = str(row.get("type", "PAYMENT")), row.get("status", "CONFIRMED")
        if not row.get("endToEndId"):  # Nothing else would tell that its webhook is the same money.
            raise Unclear("end_to_end_id")
        if type == "WITHDRAW":
            return _movement(status, {"transaction": row})
        if type not in RECEIVED:
            raise Unclear("type")
        if str(status) not in MOVEMENTS:
            raise Unclear("status")
        return {"event": RECEIVED[type], "pix": row} if status == "CONFIRMED" else None
