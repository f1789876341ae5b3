"""Makes every form safe to send twice, and keeps what was typed in one that is refused.

Django masks the CSRF token afresh for each page, so the token and the values together identify one submission.
"""

import re
import time
from typing import Any

from django.conf import settings
from django.contrib import messages
from django.core.cache import cache
from django.http import HttpRequest, HttpResponse, HttpResponseRedirect
from django.middleware.csrf import CSRF_TOKEN_LENGTH
from django.utils.crypto import salted_hmac
from django.utils.deprecation import MiddlewareMixin
from django.utils.translation import gettext as _

from dashboard.common.access import View
from dashboard.common.htmx import previous_page

RUNNING = ""
LONGEST_RUN = 300  # Seconds. After this, the mark of a request whose process died no longer blocks the form.
LONGEST_WAIT = 5
LONGEST_DRAFT = 20_000  # Characters.
NEVER_KEPT = re.compile("csrf|password|secret|credential|token|url|^code$|^q$")


def repeatable(view: View) -> View:
    """For a view that takes a POST and changes nothing. Put it below `requires`."""
    view.repeatable = True  # type: ignore[attr-defined]
    return view


def done(request: HttpRequest, url: str) -> None:
    """For a view that acts and answers with a page, not a redirect: the same submission again goes to `url`."""
    request.META["recibo.done"] = url


def keep_draft(request: HttpRequest, unsent: bool = False) -> None:
    """The page that the form came from fills it in again. `unsent` means that no view has judged the values."""
    values = {name: typed for name, typed in request.POST.lists() if not NEVER_KEPT.search(name)}
    if values and len(str(values)) <= LONGEST_DRAFT:
        page = previous_page(request).partition("?")[0]
        request.session["draft"] = {"page": page, "action": request.path, "values": values, "unsent": unsent}


def take_draft(request: HttpRequest) -> dict[str, Any] | None:
    is_here = request.method == "GET" and request.session.get("draft", {}).get("page") == request.path
    return request.session.pop("draft") if is_here else None


class Submissions(MiddlewareMixin):
    def process_view(self, request: HttpRequest, view: Any, args: Any, kwargs: Any) -> HttpResponse | None:
        if request.method != "POST" or not hasattr(view, "permission") or hasattr(view, "repeatable"):
            return None
        if not request.user.is_authenticated:
            keep_draft(request, unsent=True)
            return None
        # allauth's views redirect before they act, to ask for the password again.
        if request.path.startswith("/accounts/") or not (key := _key(request)):
            return None
        deadline = time.monotonic() + LONGEST_WAIT
        while not cache.add(key, RUNNING, LONGEST_RUN):
            if url := cache.get(key):
                messages.warning(request, _("This form had already been sent, so nothing was done a second time."))
                return HttpResponseRedirect(url)
            if time.monotonic() > deadline:
                messages.warning(request, _("This form has already been sent, and is still being carried out."))
                return HttpResponseRedirect(previous_page(request))
            time.sleep(0.1)
        request.META["recibo.submission"] = key
        return None

    def process_response(self, request: HttpRequest, response: HttpResponse) -> HttpResponse:
        if key := request.META.get("recibo.submission"):
            url = request.META.get("recibo.done") or response.get("Location")
            if url and response.status_code < 400 and not _was_refused(request):
                cache.set(key, url, settings.SESSION_COOKIE_AGE)
            else:
                cache.delete(key)
        return response


def _key(request: HttpRequest) -> str | None:
    if len(request.POST.get("csrfmiddlewaretoken", "")) != CSRF_TOKEN_LENGTH:
        return None
    files = [(file.name, file.size) for _name, chosen in request.FILES.lists() for file in chosen]
    sent = ascii([request.user.pk, request.get_full_path(), sorted(request.POST.lists()), files])
    return f"submission:{salted_hmac(__name__, sent, algorithm='sha256').hexdigest()}"


def _was_refused(request: HttpRequest) -> bool:
    pending: Any = messages.get_messages(request)
    used, refused = pending.used, any(message.level == messages.ERROR for message in pending)
    pending.used = used  # Reading the messages would otherwise discard them.
    return refused
