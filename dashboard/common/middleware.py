from collections.abc import Callable
from io import BytesIO
from typing import Any

from django.conf import settings
from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.template.loader import render_to_string
from django.utils import timezone, translation
from django.utils.cache import patch_vary_headers
from django.utils.deprecation import MiddlewareMixin
from django_htmx.http import HttpResponseClientRedirect
from whitenoise.middleware import WhiteNoiseMiddleware

from dashboard.common import errors
from dashboard.common.htmx import is_htmx, previous_page
from dashboard.common.submissions import keep_draft
from ingest.actions.errors import ActionError
from ingest.actions.personal_values import new_reader
from ingest.rules.masking import masking_for

Handler = Callable[[HttpRequest], HttpResponse]


class StaticFiles(WhiteNoiseMiddleware):
    """Our files are small, and Django warns of every file that it is asked to stream under ASGI."""

    @staticmethod
    def serve(static_file: Any, request: HttpRequest) -> HttpResponse:
        found = static_file.get_response(request.method, request.META)
        with found.file or BytesIO() as file:
            return HttpResponse(file.read(), status=int(found.status), headers=dict(found.headers))


def preferences(get_response: Handler) -> Handler:
    """Language and time zone follow the user."""

    def middleware(request: HttpRequest) -> HttpResponse:
        timezone.activate(getattr(request.user, "time_zone", "") or settings.RECIBO_TIME_ZONE)
        if language := getattr(request.user, "language", ""):
            translation.activate(language)
        return get_response(request)

    return middleware


def masking(get_response: Handler) -> Handler:
    """Whatever a request masks also loses the values that are known to be personal."""

    def middleware(request: HttpRequest) -> HttpResponse:
        with masking_for(new_reader()):
            return get_response(request)

    return middleware


def htmx(get_response: Handler) -> Handler:
    """Lets a view answer htmx as it answers a form: with a redirect, or with messages."""

    def middleware(request: HttpRequest) -> HttpResponse:
        response = get_response(request)
        patch_vary_headers(response, ["HX-Request"])  # One URL may give a page or a part of it.
        if not is_htmx(request):
            return response
        if response.status_code in (301, 302, 303):
            return HttpResponseClientRedirect(response["Location"])
        stays = response.status_code == 200 and "HX-Redirect" not in response and "HX-Refresh" not in response
        if request.method == "POST" and stays and not response.streaming and messages.get_messages(request):
            response.write(render_to_string("_toasts.html", request=request))
        return response

    return middleware


class ActionErrors(MiddlewareMixin):
    def process_exception(self, request: HttpRequest, error: Exception) -> HttpResponse | None:
        if not isinstance(error, ActionError):
            return None
        if request.method == "GET" or is_htmx(request) or request.path.startswith("/api/"):
            return errors.refused(request, error)
        messages.error(request, str(error))
        keep_draft(request)
        return redirect(previous_page(request))
