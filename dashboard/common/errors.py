"""Errors in words: a page for people, a sentence for htmx to show, JSON for the API."""

import sys

from django.db import InterfaceError, OperationalError
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.template.loader import render_to_string
from django.utils.translation import gettext as _

from dashboard.common.access import OutOfScope
from dashboard.common.htmx import is_htmx, previous_page
from dashboard.common.submissions import keep_draft
from ingest.actions.errors import ActionError


def bad_request(request: HttpRequest, exception: Exception) -> HttpResponse:
    advice = _("It may be too large, or sent to a host name that RECIBO_URL does not give.")
    return _answer(request, 400, _("This request cannot be read"), advice, framed=False)


def refused(request: HttpRequest, refusal: ActionError) -> HttpResponse:
    return _answer(request, 400, _("That cannot be done"), str(refusal))


def forbidden(request: HttpRequest, exception: Exception) -> HttpResponse:
    if isinstance(exception, OutOfScope):
        return _answer(request, 403, _("Not allowed"), _("This affects every source, and you have only some."))
    return _answer(request, 403, _("Not allowed"), _("Your role does not allow this. An admin can change your role."))


def stale_form(request: HttpRequest, reason: str = "") -> HttpResponse:
    # Only from our own pages: another site must not fill in a form for the user.
    if request.headers.get("Sec-Fetch-Site") == "same-origin" and hasattr(request, "session"):
        keep_draft(request, unsent=True)
    advice = _("This page was out of date, so nothing was changed. Reload it and try again.")
    return _answer(request, 403, _("The form has expired"), advice, back=previous_page(request))


def not_found(request: HttpRequest, exception: Exception) -> HttpResponse:
    return _answer(request, 404, _("Not found"), _("There is nothing at this address. Check the link, or search."))


def busy(request: HttpRequest, advice: str) -> HttpResponse:
    response = _answer(request, 503, _("Temporarily unavailable"), advice, framed=False)
    response["Retry-After"] = "10"
    return response


def failed(request: HttpRequest) -> HttpResponse:
    if isinstance(sys.exception(), OperationalError | InterfaceError):
        advice = _("The database is not answering. Providers send their webhooks again, so try again in a moment.")
        return _answer(request, 503, _("Temporarily unavailable"), advice, framed=False)
    advice = _("Something went wrong on our side. The cause is in the server's log.")
    return _answer(request, 500, _("Server error"), advice, framed=False)


def _answer(
    request: HttpRequest, status: int, title: str, advice: str, framed: bool = True, back: str = ""
) -> HttpResponse:
    if request.path.startswith("/api/"):
        return JsonResponse({"detail": advice}, status=status)
    if is_htmx(request):
        return HttpResponse(advice, "text/plain; charset=utf-8", status)
    # The sidebar needs the user, and so the database.
    framed = framed and hasattr(request, "user") and request.user.is_authenticated
    context = {"title": title, "advice": advice, "back": back, "layout": "base.html" if framed else "entrance.html"}
    return HttpResponse(render_to_string("error.html", context, request if framed else None), status=status)
