"""An installation with one text planted wherever outside text can get in, and a crawler to look for it."""

import io
import json
import threading
import zipfile
from collections import Counter, deque
from contextlib import contextmanager
from datetime import timedelta
from decimal import Decimal
from html.parser import HTMLParser
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from ipaddress import ip_network
from urllib.parse import parse_qs, urljoin, urlsplit

from django.test import override_settings
from django.urls import resolve
from django.utils import timezone

from ingest.actions import attention, disputes, evidence, expectations, notes, sources, tokens
from ingest.actions.attention import triage
from ingest.actions.audit import Actor
from ingest.actions.forwarding import destinations
from ingest.actions.reconciliation import explanations, uploads
from ingest.actions.reprocessing import control, selecting
from ingest.models.attention import Item
from ingest.models.payments import Payment
from ingest.models.people import User
from ingest.models.runs import Handler, Run
from ingest.providers import PROVIDERS
from tests.db.dashboard.routes import routes
from tests.harness import wire
from tests.histories import mono, pix
from tests.ledgers import reconcile

HANDLERS = """
    import logging

    from ingest.handlers import handler

    @handler("*", name="fragile", retries=0)
    def fragile(event):
        logging.getLogger("customer").warning("Crediting %s from %s", event.external_id, event.data)
        raise ValueError(f"cannot credit {event.external_id}: {event.data}")
"""
# Fields that keep their ordinary value, so that the events still add up to payments.
STRUCTURAL = ("type", "amount", "fee", "time", "deadline", "currency", "subtype", "operation", "result")
MOST_OF_A_KIND = 25


def plant(installation, text):
    """Leaves the web server and a worker running."""
    with answering(text) as url:
        installation.handlers(HANDLERS)
        installation.env["RECIBO_FORWARD_NETWORKS"] = "127.0.0.1"
        actor = Actor("admin", "browser", User.objects.create(username="admin", role="admin"))
        secrets = dict.fromkeys(PROVIDERS, wire.SECRET) | {"standard-webhooks": "whsec_" + "c2VjcmV0" * 4}
        by_name = {name: sources.add_source(actor, name, name, secret) for name, secret in secrets.items()}
        installation.providers.update({name: name for name in PROVIDERS})
        with override_settings(RECIBO_FORWARD_NETWORKS=[ip_network("127.0.0.1")]):
            destinations.add_destination(actor, "erp", url, ["pix.payout.*"], None)
        installation.start()
        installation.wait_until(installation.worker, "the handler", Handler.objects.filter(name="fragile").exists)
        _send(installation, text)
        installation.drain()

    now = timezone.now()
    notes.add(actor, Payment.objects.earliest("id"), text)
    disputes.attach(actor, Payment.objects.filter(dispute="open").earliest("id"), f"{text}.pdf", io.BytesIO(b"%PDF-"))
    tokens.add_token(actor, "erp", "finance")
    terms = {"external_id": text, "direction": "in", "amount": Decimal(7), "due_at": now, "not_before": now}
    expectations.announce(actor, by_name["mono"], now, **terms)
    past = evidence.Evidence(json.dumps(pix("pix.charge.paid", 6, payer_document=text)).encode(), now, {"x-a": text})
    evidence.take_in(by_name["minhakonta"], "import", [past], now, quiet=True)
    failed = Run.objects.filter(handler__name="fragile")
    control.start(actor, selecting.select_runs(failed.filter(pk=failed.earliest("id").pk), {}, now), text, now)
    installation.drain()
    selecting.select_runs(failed, {}, now)
    cell = '"' + text.replace('"', '""') + '"'
    ledger = f'external_id,amount,{cell}\n{cell},1.00,{cell}\norder-2,"see {cell[1:]},\norder-3,100.00,\n'
    line = reconcile(ledger, by_name["minhakonta"]).lines.earliest("id")
    explanations.explain(actor, line, f"see {text}", now)
    uploads.upload(actor, f"{text}.csv", ledger.encode(), [by_name["minhakonta"]], now)
    attention.check(now + timedelta(minutes=10))
    triage.take(actor, Item.objects.all(), text)


def _send(installation, text):
    bodies = [
        ("minhakonta", _filled("minhakonta", pix("pix.payout.failed"), text)),
        ("minhakonta", _filled("minhakonta", pix("pix.payout.confirmed"), text)),
        ("minhakonta", _filled("minhakonta", pix("pix.infraction.created"), text)),
        ("minhakonta", pix("pix.payout.failed", 2, reason=text, reason_code=text)),
        ("minhakonta", pix("pix.charge.paid", 3, payer_name=text, payer_document=text)),
        ("minhakonta", pix("pix.charge.paid", 4, amount=f"see {text}", **{text: [text]})),
        ("minhakonta", {"event_type": text}),
        ("minhakonta", text.encode()),
        ("mono", _filled("mono", mono("bank_transfer_rejected"), text)),
        ("mono", mono("batch_sent", text)),
    ]
    for number, (source, body) in enumerate(bodies):
        assert installation.send(source, body, event_id=f"{text} {number}") == 200
        assert installation.send(source, body, secret="wrong", event_id=text) == 401
    assert installation.send("minhakonta", pix("pix.charge.paid", 5), event_id=f"{text} 0") == 200
    headers = dict.fromkeys(["User-Agent", "X-MinhaKonta-Signature", "X-MinhaKonta-Timestamp", "Mono-Signature"], text)
    for source in PROVIDERS:
        installation.http.post(f"/webhooks/{source}", params={"q": text}, content=json.dumps(text), headers=headers)


def _filled(provider, body, text):
    """The body with the text in every field that we read."""
    for field, [path, *_] in PROVIDERS[provider].paths.items():
        if not any(word in field for word in STRUCTURAL):
            *parents, key = path.split(".")
            place = body
            for parent in parents:
                place = place.setdefault(parent, {})
            place[key] = text
    return body


@contextmanager
def answering(text):
    """A destination that refuses with the text."""

    class Refusing(BaseHTTPRequestHandler):
        def do_POST(self):
            self.rfile.read(int(self.headers["Content-Length"]))
            self.send_response(422)
            self.end_headers()
            self.wfile.write(text.encode())

        def log_message(self, *args):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Refusing) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}/"
        server.shutdown()


class Links(HTMLParser):
    def __init__(self, page):
        super().__init__()
        self.found = []
        self.feed(page)

    def handle_starttag(self, tag, attributes):
        self.found += [value for name, value in attributes if name in ("href", "hx-get") and value is not None]


def _readable(response):
    body = b"".join(response)
    if "spreadsheetml" in response.get("Content-Type", ""):
        with zipfile.ZipFile(io.BytesIO(body)) as workbook:
            body = b"".join(map(workbook.read, workbook.namelist()))
    return body.decode(errors="replace")


def crawl(client):
    """Every page, fragment and download that links lead the client to: its URL, its response and its text."""
    starts = [route.path() for route in routes() if route.permission and "<" not in route.pattern]
    starts += [client.post("/search/", {"q": words})["Location"] for words in ("order", "zzzz")]
    queue, seen, kinds = deque((url, None) for url in starts), set(starts), Counter()
    parameters = set()
    while queue:
        url, linked_from = queue.popleft()
        response = client.get(url)
        assert response.status_code < (400 if linked_from else 500), f"{url}, from {linked_from}"
        text = _readable(response)
        yield url, response, text
        if response.status_code != 200 or not response["Content-Type"].startswith("text/html"):
            continue
        for link in Links(text).found:
            target = urlsplit(urljoin(url, link))._replace(fragment="")
            if target.netloc or target.scheme or target.path.startswith("/static/") or target.geturl() in seen:
                continue
            seen.add(target.geturl())
            route, query = resolve(target.path).route, parse_qs(target.query)
            # Links combine filters without end: follow each parameter once, and each format of an export.
            new = {(route, name, *(query[name] if name == "format" else [])) for name in query} - parameters
            parameters |= new
            kinds[route] += not query
            if new or (not query and kinds[route] <= MOST_OF_A_KIND):
                queue.append((target.geturl(), url))
