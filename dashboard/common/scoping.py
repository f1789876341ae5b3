"""Keeps a request within the sources of its user or token, until the last byte of the answer."""

from collections.abc import AsyncIterator, Callable, Iterator
from typing import Any

from django.http import HttpRequest, HttpResponseBase

from ingest.scope import Scope, limited_to


def by_user(get_response: Callable[[HttpRequest], HttpResponseBase]) -> Callable[[HttpRequest], HttpResponseBase]:
    """Middleware, so that error pages are covered too. Someone who is signed out has no source."""

    def middleware(request: HttpRequest) -> HttpResponseBase:
        return answer_within(getattr(request.user, "scope", []), lambda: get_response(request))

    return middleware


def answer_within(scope: Scope, view: Callable[[], HttpResponseBase]) -> HttpResponseBase:
    with limited_to(scope):
        response: Any = view()
        if hasattr(response, "render"):
            response.render()
    if response.streaming and scope is not None:  # Its queries run after the view has returned.
        limit = _limit_async if response.is_async else _limit
        response.streaming_content = limit(scope, response.streaming_content)
    return response


def _limit(scope: Scope, chunks: Iterator[bytes]) -> Iterator[bytes]:
    while True:
        with limited_to(scope):
            chunk = next(chunks, None)
        if chunk is None:
            return
        yield chunk


async def _limit_async(scope: Scope, chunks: AsyncIterator[bytes]) -> AsyncIterator[bytes]:
    while True:
        with limited_to(scope):
            chunk = await anext(chunks, None)
        if chunk is None:
            return
        yield chunk
