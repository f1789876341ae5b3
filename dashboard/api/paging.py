from datetime import date
from hashlib import sha256
from typing import Any

from rest_framework.pagination import BasePagination
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.utils.urls import replace_query_param

from dashboard.common.paging import paginate
from ingest.actions import feed
from ingest.actions.errors import ActionError
from ingest.actions.statement import StatementLine, statement

DEFAULT_LIMIT, LARGEST_LIMIT = 100, 1000
BAD_CURSOR = "cursor: This is not a cursor of this list. Follow `next`, or leave it out."


class KeysetPagination(BasePagination):
    parameter, meaning = "cursor", "As given in `next`."

    def paginate_queryset(self, queryset: Any, request: Request, view: Any = None) -> list[Any]:
        limit = request.GET.get("limit", str(DEFAULT_LIMIT))
        if not (limit.isdecimal() and len(limit) < 10 and 1 <= int(limit) <= LARGEST_LIMIT):
            raise ActionError(f"limit: Give a whole number from 1 to {LARGEST_LIMIT}.")
        rows, following = self.page(queryset, request.GET.get(self.parameter), int(limit), view)
        self.next = following and replace_query_param(request.build_absolute_uri(), self.parameter, following)
        return rows

    def page(self, rows: Any, cursor: str | None, limit: int, view: Any) -> tuple[list[Any], str | None]:
        """The rows after a cursor, and the cursor of the next page if there is one."""
        try:
            page = paginate(rows, view.sort, cursor, limit)
        except ActionError:
            raise ActionError(BAD_CURSOR) from None
        return page.rows, page.next

    def get_paginated_response(self, data: Any) -> Response:
        return Response({"results": data, "next": self.next})

    def get_paginated_response_schema(self, schema: dict[str, Any]) -> dict[str, Any]:
        following = {"type": "string", "nullable": True, "description": "The URL of the next page."}
        return {"type": "object", "required": ["results", "next"], "properties": {"results": schema, "next": following}}

    def get_schema_operation_parameters(self, view: Any) -> list[dict[str, Any]]:
        limit = {"type": "integer", "minimum": 1, "maximum": LARGEST_LIMIT, "default": DEFAULT_LIMIT}
        return [
            {"name": "limit", "in": "query", "schema": limit},
            {"name": self.parameter, "in": "query", "schema": {"type": "string"}, "description": self.meaning},
        ]


class FeedPagination(KeysetPagination):
    parameter, meaning = "after", "The `cursor` of an earlier answer. Without it, the feed starts at its first change."

    def page(self, rows: Any, cursor: str | None, limit: int, view: Any) -> tuple[list[Any], str | None]:
        page = feed.read(rows, cursor or feed.START, limit)
        self.cursor = page.cursor
        return [change.public(change.source.name) for change in page.changes], page.cursor if page.more else None

    def get_paginated_response(self, data: Any) -> Response:
        return Response({"results": data, "cursor": self.cursor, "next": self.next})

    def get_paginated_response_schema(self, schema: dict[str, Any]) -> dict[str, Any]:
        page = super().get_paginated_response_schema(schema)
        page["required"].append("cursor")
        page["properties"]["cursor"] = {"type": "string", "description": "Keep it, and give it as `after` next time."}
        return page


class StatementPagination(KeysetPagination):
    """A cursor names the last line given. A line never goes away, since the journal only grows."""

    def page(self, rows: Any, cursor: str | None, limit: int, view: Any) -> tuple[list[Any], str | None]:
        sources, first, last = rows
        try:
            lines = statement(sources, max(first, date.fromisoformat(cursor[:10])) if cursor else first, last)
            start = [*map(_cursor_of, lines)].index(cursor) + 1 if cursor else 0
        except ValueError:
            raise ActionError(BAD_CURSOR) from None
        page = lines[start : start + limit]
        return page, _cursor_of(page[-1]) if start + limit < len(lines) else None


def _cursor_of(line: StatementLine) -> str:
    return f"{line.day}-{sha256(ascii((line.source, line.account, line.currency)).encode()).hexdigest()[:16]}"
