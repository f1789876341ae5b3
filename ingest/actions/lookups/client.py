"""Calls one source's API: within its budget, with its token, and with every answer checked."""

import re
import time
from collections.abc import Mapping
from datetime import UTC, datetime, timedelta
from typing import Any

import httpx
from django.db import transaction

from ingest.actions.lookups import transport
from ingest.models.lookups import ApiAccess
from ingest.rules import content, troubles
from ingest.rules.failures import retry_after
from ingest.rules.looked_up import ids_of
from ingest.rules.providers.api import Page, Query, Row, TokenRequest
from ingest.rules.troubles import Failure, Held, Trouble

BULK_SHARE = 0.8  # Of the budget. The rest is kept for people's look-ups.
TOKEN_SECONDS = 3600  # At most, and if the answer does not say.
TOKEN_MARGIN = 30


class Client:
    """Raises `Failure` or `Held`. Use it outside any transaction, since a call may take seconds."""

    def __init__(self, access: ApiAccess, now: datetime, is_bulk: bool) -> None:
        if not access.api:
            raise Failure(Trouble.FAULT)
        self.access, self.api, self.is_bulk = access, access.api, is_bulk
        self.stored = ApiAccess.objects.filter(pk=access.pk, set_at=access.set_at)
        self._began = now, time.monotonic()

    @property
    def now(self) -> datetime:
        return self._began[0] + timedelta(seconds=time.monotonic() - self._began[1])

    def page(self, query: Query, place: int, size: int) -> Page:
        answer = self._get(query, self.api.paging(place, size))
        try:
            page = self.api.page(query, answer or {}, place)
        except Exception:
            raise Failure(Trouble.SHAPE) from None
        has_rows = isinstance(page.rows, list) and all(isinstance(row, dict) for row in page.rows)
        if not (has_rows and isinstance(page.more, bool | None) and isinstance(page.total, int | None)):
            raise Failure(Trouble.SHAPE)
        return page

    def row(self, query: Query) -> Row | None:
        """None if the provider does not know the id."""
        if (answer := self._get(query, {})) is None:
            return None
        try:
            row = self.api.row(query, answer)
        except Exception:
            raise Failure(Trouble.SHAPE) from None
        if not isinstance(row, dict) or not any(ids_of(query.resource, row, UTC)):
            raise Failure(Trouble.SHAPE)
        return row

    def _get(self, query: Query, paging: Mapping[str, int]) -> Row | None:
        access, credentials = self.access, self.access.credentials
        url = httpx.URL(access.url + query.path, params={**query.params, **paging} or None)
        asking = self.api.token_request(access.url, credentials)
        kept = access.token if access.token_until and access.token_until > self.now else None
        token = (kept or self._new_token(asking)) if asking else ""
        response, body = self._send(url, self.api.headers(credentials, token))
        if response.status_code == 401 and asking and kept:  # It expired early, or was revoked.
            response, body = self._send(url, self.api.headers(credentials, self._new_token(asking)))
        # A web server's own "not found" page means a wrong address, and says nothing of the payment.
        if response.status_code == self.api.unknown and not query.paged and content.payload(body or b"{}") is not None:
            return None
        return self._parsed(response, body)

    def _new_token(self, asking: TokenRequest) -> str:
        response, body = self._send(httpx.URL(asking.url), asking.headers, asking.body)
        if response.status_code == 400:  # OAuth's answer to a wrong client or scope.
            raise Failure(Trouble.UNAUTHORIZED, 400)
        answer = self._parsed(response, body)
        token, seconds = answer.get("access_token"), answer.get("expires_in")
        if not isinstance(token, str) or not re.fullmatch("[!-~]+", token):
            raise Failure(Trouble.SHAPE)
        seconds = min(max(seconds, 0), TOKEN_SECONDS) if isinstance(seconds, int) else TOKEN_SECONDS
        self.access.token, self.access.token_until = token, self.now + timedelta(seconds=seconds - TOKEN_MARGIN)
        self.stored.update(token=token, token_until=self.access.token_until)
        return token

    def _send(
        self, url: httpx.URL, headers: Mapping[str, str], body: str | None = None
    ) -> tuple[httpx.Response, bytes]:
        self._spend()
        return transport.send(url, headers, body, self.access.credentials.get("certificate", ""))

    def _parsed(self, response: httpx.Response, body: bytes) -> dict[str, Any]:
        status = response.status_code
        if status != 200:
            wait = retry_after(response.headers.get("Retry-After", ""), self.now) if status in (429, 503) else 0
            if wait:
                self.hold(timedelta(seconds=wait))
            raise Failure(troubles.of_status(status), status, wait)
        try:
            answer = content.parse(body)
        except ValueError:
            raise Failure(Trouble.NOT_JSON) from None
        if not isinstance(answer, dict):
            raise Failure(Trouble.SHAPE)
        return answer

    def hold(self, pause: timedelta) -> None:
        """Keep every process from calling for a while."""
        until = self.now + pause
        ApiAccess.objects.filter(pk=self.access.pk).exclude(held_until__gt=until).update(held_until=until)

    @transaction.atomic
    def _spend(self) -> None:
        """Counts a call against the budget, which all processes share."""
        rows, budget, now = ApiAccess.objects.filter(pk=self.access.pk), self.api.budget, self.now
        if not (found := rows.select_for_update().values_list("calls", "calls_since", "held_until").first()):
            raise Failure(Trouble.STOPPED)
        calls, since, held_until = found
        if held_until and held_until > now:
            raise Held(Trouble.LIMITED, held_until)
        window = timedelta(seconds=budget.seconds)
        if not since or since + window <= now:
            calls, since = 0, now
        if calls >= budget.calls * (BULK_SHARE if self.is_bulk else 1):
            raise Held(Trouble.BUDGET, since + window)
        rows.update(calls=calls + 1, calls_since=since)
