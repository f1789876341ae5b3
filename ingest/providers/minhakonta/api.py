"""Minha Konta's API. docs/lookups.md says how sure each fact is."""

from ingest.providers import (
    CLIENT,
    Api,
    Budget,
    Credentials,
    Gap,
    Page,
    Period,
    Query,
    Question,
    Resource,
    Row,
    Unclear,
)

IDS = ("transaction_id", "end_to_end_id", "type", "direction")  # The two sides of a TEF share their transaction_id.
TRANSACTIONS = Resource("transactions", IDS, "created_at", "external_id")
STATUSES = {
    "settled": "settled",
    "completed": "settled",
    "processing": "processing",
    "pending": "processing",
    "failed": "failed",
    "rejected": "failed",
}
# What is not here moved no money, and has no webhook.
TYPES = {
    ("pix", "inbound", "settled"): "pix.charge.paid",
    ("pix", "outbound", "settled"): "pix.payout.confirmed",
    ("pix", "outbound", "processing"): "pix.payout.processing",
    ("pix", "outbound", "failed"): "pix.payout.failed",
    ("tef", "inbound", "settled"): "tef.transfer.received",
    ("tef", "outbound", "settled"): "tef.transfer.sent",
    ("tef", "outbound", "failed"): "tef.transfer.failed",
    ("return", "inbound", "settled"): "pix.return.received",
    ("return", "outbound", "settled"): "pix.payout.returned",
}


class MinhaKontaApi(Api):
    url = "https://api.minhakonta.com/api/external"
    credentials = (CLIENT,)
    budget = Budget(900, 60)  # Of 90,000 a minute.
    resources = (TRANSACTIONS,)
    gaps = (Gap.RETURNS, Gap.DISPUTES)

    def headers(self, credentials: Credentials, token: str) -> dict[str, str]:
        return {"Authorization": f"ApiKey {credentials['client_id']}:{credentials['client_secret']}"}

    def find(self, question: Question) -> list[Query]:
        return [
            *Query.one(TRANSACTIONS, "/transactions/e2e", question.end_to_end_id),
            *Query.one(TRANSACTIONS, "/transactions", question.transaction_id),
            *Query.one(TRANSACTIONS, "/transactions/ref", question.external_id),
        ]

    def during(self, period: Period) -> list[Query]:
        wide = period.widened
        return [Query(TRANSACTIONS, "/statement", {"date_from": str(wide.first), "date_to": str(wide.last)})]

    def paging(self, place: int, size: int) -> dict[str, int]:
        return {"page": place + 1, "per_page": size}

    def page(self, query: Query, answer: Row, place: int) -> Page:
        if answer.get("worked") is False:
            raise ValueError("it did not work")
        return Page(answer["data"])

    def row(self, query: Query, answer: Row) -> Row:
        return answer["data"]

    def webhook(self, resource: str, row: Row) -> Row | None:
        kind, direction, status = (str(row.get(name)).lower() for name in ("type", "direction", "status"))
        if str(row.get("end_to_end_id")).startswith("D"):  # A return's row has its own id where a PIX has the PIX's.
            kind, row = "return", row | {"return_e2e_id": row["end_to_end_id"], "end_to_end_id": None}
        elif kind not in ("pix", "tef"):
            raise Unclear("type")
        if direction not in ("inbound", "outbound"):
            raise Unclear("direction")
        if status not in STATUSES:
            raise Unclear("status")
        type = TYPES.get((kind, direction, STATUSES[status]))
        return row | {"event_type": type} if type else None
