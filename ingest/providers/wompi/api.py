"""Wompi's API of collections. docs/lookups.md says how sure each fact is."""

from ingest.providers import Api, Credentials, Direction, Facts, Gap, Page, Period, Query, Question, Resource, Row

TRANSACTIONS = Resource("transactions", ("id",), "created_at", "reference")


class WompiApi(Api):
    url = "https://production.wompi.co/v1"
    page_size = 200
    referenced = (Direction.IN,)
    resources = (TRANSACTIONS,)
    gaps = (Gap.PAYOUTS, Gap.LATE_CHANGES)

    def headers(self, credentials: Credentials, token: str) -> dict[str, str]:
        return {"Authorization": f"Bearer {credentials['key']}"}

    def find(self, question: Question) -> list[Query]:
        if question.direction == Direction.OUT:
            return []
        return [
            *Query.one(TRANSACTIONS, "/transactions", question.transaction_id),
            *Query.where(TRANSACTIONS, "/transactions", "reference", question.external_id),
        ]

    def during(self, period: Period) -> list[Query]:
        wide = period.widened
        return [Query(TRANSACTIONS, "/transactions", {"from_date": str(wide.first), "until_date": str(wide.last)})]

    def paging(self, place: int, size: int) -> dict[str, int]:
        return {"page": place + 1, "page_size": size}

    def page(self, query: Query, answer: Row, place: int) -> Page:
        return Page(answer["data"])

    def row(self, query: Query, answer: Row) -> Row:
        return answer["data"]

    def lists(self, facts: Facts) -> bool:
        return facts.direction == Direction.IN

    def webhook(self, resource: str, row: Row) -> Row:
        return {"event": "transaction.updated", "data": {"transaction": row}}
