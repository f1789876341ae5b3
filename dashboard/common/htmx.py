"""Whether htmx or the browser itself sent a request, and from which page."""

from urllib.parse import urlsplit

from django.http import HttpRequest


def is_htmx(request: HttpRequest) -> bool:
    return "HX-Request" in request.headers


def previous_page(request: HttpRequest) -> str:
    """The path of the page that a form or an htmx request came from."""
    page = urlsplit(request.headers.get("HX-Current-URL") or request.headers.get("Referer", ""))
    if page.netloc != request.get_host():
        return "/"
    return "/" + page.path.lstrip("/\\") + (f"?{page.query}" if page.query else "")
