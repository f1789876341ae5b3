"""Asaas's API. docs/lookups.md says how sure each fact is."""

import re

from ingest.providers import Api, Budget, Credentials, Direction, Gap, Page, Period, Query, Question, Resource, Row

PAYMENTS = Resource("payment", ("id",), "paymentDate", "externalReference")
TRANSFERS = Resource("transfer", ("id",), "dateCreated", "externalReference")
_TRANSFER_ID = re.compile("[0-9a-f-]{32,36}")


class AsaasApi(Api):
    url = "https://api.asaas.com/v3"
    budget = Budget(200, 3600)  # Of 25,000 in 12 hours.
    referenced = (Direction.IN,)
    resources = (PAYMENTS, TRANSFERS)
    gaps = (Gap.LATE_CHANGES,)

    def headers(self, credentials: Credentials, token: str) -> dict[str, str]:
        return {"access_token": credentials["key"]}

    def find(self, question: Question) -> list[Query]:
        id = question.transaction_id
        is_transfer = question.direction == Direction.OUT or (not question.direction and _TRANSFER_ID.fullmatch(id))
        is_payment = question.direction == Direction.IN or id.startswith("pay_")
        return [
            *Query.one(TRANSFERS, "/transfers", id if is_transfer else ""),
            *Query.one(PAYMENTS, "/payments", id if is_payment else ""),
            *Query.where(PAYMENTS, "/payments", "externalReference", question.external_id),
        ]

    def during(self, period: Period) -> list[Query]:
        wide = period.widened
        return [
            Query(one, f"/{one.name}s", {f"{one.time}[ge]": str(wide.first), f"{one.time}[le]": str(wide.last)})
            for one in self.resources
        ]

    def paging(self, place: int, size: int) -> dict[str, int]:
        return {"offset": place * size, "limit": size}

    def page(self, query: Query, answer: Row, place: int) -> Page:
        return Page(answer["data"], answer["hasMore"], answer.get("totalCount"))

    def webhook(self, resource: str, row: Row) -> Row:
        """With no `event`, a body is typed by its status. A deleted charge keeps the status that it had."""
        is_deleted = row.get("deleted") is True and row.get("status") in ("PENDING", "OVERDUE")
        return {resource: row} | ({"event": "PAYMENT_DELETED"} if is_deleted else {})
