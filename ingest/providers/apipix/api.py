"""The standard's API of received PIX. docs/lookups.md says how sure each fact is."""

import re
from base64 import b64encode
from datetime import UTC, datetime, timedelta
from urllib.parse import urlencode, urljoin

from ingest.providers import (
    CLIENT,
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
)

PIX = Resource("pix", ("endToEndId",), "horario", "txid")
_TXID = re.compile("[a-zA-Z0-9]{1,35}")


def _between(start: datetime, end: datetime) -> dict[str, str]:
    return {name: f"{at.astimezone(UTC):%Y-%m-%dT%H:%M:%SZ}" for name, at in (("inicio", start), ("fim", end))}


class PixApi(Api):
    credentials = (CLIENT,)
    optional = ("token_url", "certificate")
    page_size = 200
    referenced = (Direction.IN,)
    searched_days: int = 30  # A search by txid must name a period.
    resources = (PIX,)
    gaps = (Gap.PAYOUTS, Gap.LATE_CHANGES)

    def token_request(self, url: str, credentials: Credentials) -> TokenRequest:
        client = b64encode(f"{credentials['client_id']}:{credentials['client_secret']}".encode()).decode()
        return TokenRequest(
            credentials.get("token_url") or urljoin(url, "/oauth/token"),
            {"Authorization": f"Basic {client}", "Content-Type": "application/x-www-form-urlencoded"},
            urlencode({"grant_type": "client_credentials", "scope": "pix.read"}),
        )

    def headers(self, credentials: Credentials, token: str) -> dict[str, str]:
        return {"Authorization": f"Bearer {token}"}

    def find(self, question: Question) -> list[Query]:
        if question.direction == Direction.OUT:
            return []
        if question.end_to_end_id or not _TXID.fullmatch(question.external_id):
            return Query.one(PIX, "/pix", question.end_to_end_id)
        since = question.now - timedelta(days=self.searched_days)
        return [Query(PIX, "/pix", {"txid": question.external_id} | _between(since, question.now))]

    def during(self, period: Period) -> list[Query]:
        return [Query(PIX, "/pix", _between(period.start, period.end))]

    def paging(self, place: int, size: int) -> dict[str, int]:
        return {"paginacao.paginaAtual": place, "paginacao.itensPorPagina": size}

    def page(self, query: Query, answer: Row, place: int) -> Page:
        paging = answer["parametros"]["paginacao"]
        more = place + 1 < paging["quantidadeDePaginas"]
        return Page(answer.get("pix") or [], more, paging.get("quantidadeTotalDeItens"))

    def lists(self, facts: Facts) -> bool:
        return facts.direction == Direction.IN

    def webhook(self, resource: str, row: Row) -> Row:
        return {"pix": [row]}
