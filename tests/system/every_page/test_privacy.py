"""Plants a document number everywhere, and looks for it in all that staff see without asking to reveal it."""

import re
from urllib.parse import unquote

import pytest
from aiosmtpd.controller import Controller
from aiosmtpd.handlers import Sink

from ingest.models.attention import Notification
from ingest.models.deliveries import Delivery
from tests.db.dashboard.routes import client_of, routes, token_client_of
from tests.harness.waiting import free_port, wait_for
from tests.planted import crawl, plant

CPF = "52998224725"
ANY_SPELLING = re.compile(r".{0,80}529\.?982\.?247-?25")
AS_EXTERNAL_ID = re.compile(rf'^{CPF}\b|<c r="A\d+"[^>]*><is><t>{CPF}<', re.MULTILINE)


@pytest.fixture
def notify(installation, settings):
    server = Controller(Sink(), hostname="127.0.0.1", port=free_port(), ready_timeout=60)
    server.start()
    url = f"mailto://127.0.0.1:{server.port}?from=recibo@example.com&to=staff@example.com"
    installation.env["RECIBO_NOTIFY"], settings.RECIBO_NOTIFY = url, [url]
    yield
    server.stop()


def test_a_planted_document_number_shows_nowhere(installation, notify):
    installation.env["RECIBO_LOG_LEVEL"] = "INFO"
    plant(installation, CPF)
    assert any(CPF.encode() in delivery.body for delivery in Delivery.objects.all())

    seen = {}
    for role in ("support", "finance"):  # Finance has the exports.
        for url, _, text in crawl(client_of(role)):
            if role == "finance" and re.match(r"/reconciliations/\d+/export/", url):
                text = AS_EXTERNAL_ID.sub("", text)  # Finance joins this file to its ledger by the id.
            seen[f"{role} {url}"] = unquote(url + text)
    api = token_client_of("support")
    seen |= {route.pattern: api.get(route.path()).text for route in routes() if route.token_permission}
    assert installation.get("/api/v1/payments", q=CPF).json()["results"]
    wait_for("a notification", Notification.objects.filter(due_at=None).exists)
    seen["notifications"] = str(list(Notification.objects.values_list("title", "body")))
    seen["log"] = installation.log
    assert "Crediting" in seen["log"]

    assert any("Traceback" in text for text in seen.values()) and any("format=xlsx" in place for place in seen)
    leaks = [f"{place}: {found[0]}" for place, text in seen.items() if (found := ANY_SPELLING.search(text))]
    assert not leaks, "\n".join(leaks)
