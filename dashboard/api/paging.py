from typing import Any

from rest_framework.pagination import BasePagination
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.utils.urls import replace_query_param

from dashboard.common.paging import paginate
from ingest.actions.errors import ActionError

DEFAULT_LIMIT, LARGEST_LIMIT = 100, 1000


class KeysetPagination(BasePagination):
    def paginate_queryset(self, queryset: Any, request: Request, view: Any = None) -> list[Any]:
        limit = request.GET.get("limit", str(DEFAULT_LIMIT))
        if not (limit.isdecimal() and len(limit) < 10 and 1 <= int(limit) <= LARGEST_LIMIT):
            raise ActionError(f"limit: Give a whole number from 1 to {LARGEST_LIMIT}.")
        page = paginate(queryset, view.sort, request.GET.get("cursor"), int(limit))
        self.next = page.next and replace_query_param(request.build_absolute_uri(), "cursor", page.next)
        return page.rows

    def get_paginated_response(self, data: Any) -> Response:
        return Response({"results": data, "next": self.next})

    def get_paginated_response_schema(self, schema: dict[str, Any]) -> dict[str, Any]:
        following = {"type": "string", "nullable": True, "description": "The URL of the next page."}
        return {"type": "object", "required": ["results", "next"], "properties": {"results": schema, "next": following}}

    def get_schema_operation_parameters(self, view: Any) -> list[dict[str, Any]]:
        limit = {"type": "integer", "minimum": 1, "maximum": LARGEST_LIMIT, "default": DEFAULT_LIMIT}
        return [
            {"name": "limit", "in": "query", "schema": limit},
            {"name": "cursor", "in": "query", "schema": {"type": "string"}, "description": "As given in `next`."},
        ]
