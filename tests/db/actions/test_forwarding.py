"""One request to a destination. Every connection goes to a server that the test started."""

import json
import socket
import ssl
import threading
import time
from contextlib import contextmanager, suppress
from ipaddress import ip_network

import httpx
import pytest
from django.utils import timezone
from standardwebhooks import Webhook, WebhookVerificationError

from ingest.actions.audit import Actor
from ingest.actions.forwarding import posting, sending
from ingest.actions.forwarding.destinations import (
    OVERLAP,
    add_destination,
    change_destination,
    replace_secret,
    send_test,
)
from ingest.actions.runs.recording import record
from ingest.models.audit import AuditEntry
from ingest.models.runs import Handler, Run
from ingest.worker import attempts
from tests.harness.receiver import receiving, self_signed
from tests.histories import make_source, mono, pix, receive
from tests.runs import claim_due


@pytest.fixture(autouse=True)
def names(monkeypatch, settings, db):
    """Every name stands for this machine. Gives the names that were looked up."""
    asked, resolve = [], socket.getaddrinfo

    def look_up(host, *args, **options):
        asked.append(host)
        return resolve("127.0.0.1", *args, **options)

    monkeypatch.setattr(socket, "getaddrinfo", look_up)
    settings.RECIBO_FORWARD_NETWORKS = [ip_network("127.0.0.1")]
    return asked


@pytest.fixture
def receiver():
    with receiving() as receiver:
        yield receiver


@pytest.fixture(autouse=True)
def new_sender():
    yield
    attempts._sender().close()
    attempts._sender.cache_clear()


@contextmanager
def dripping(start):
    """A server that sends `start`, and then a byte at a time until the client hangs up."""

    def drip():
        with suppress(OSError), server.accept()[0] as client:
            client.recv(65536)
            client.sendall(start)
            while True:
                client.sendall(b"x")
                time.sleep(0.02)

    with socket.create_server(("127.0.0.1", 0)) as server:
        threading.Thread(target=drip, daemon=True).start()
        yield f"http://127.0.0.1:{server.getsockname()[1]}"


def forward_due():
    while claims := claim_due(1):
        record([(one, attempts.attempt(one)) for one in claims])


def add(url, name="erp"):
    return add_destination(Actor.cli(), name, url, ["*"], None)


def send(destination):
    return send_test(Actor.cli(), destination, timezone.now())


def test_it_connects_to_the_address_that_it_checked(receiver, names):
    destination = add(f"http://user:pass@erp.test:{receiver.server_port}/in")
    names.clear()
    assert send(destination).outcome == "succeeded"
    assert names == [b"erp.test", "127.0.0.1"]
    headers = receiver.requests[0].headers
    assert (headers["host"], headers["authorization"]) == (f"erp.test:{receiver.server_port}", "Basic dXNlcjpwYXNz")
    assert destination.origin == f"http://erp.test:{receiver.server_port}"


def test_the_address_is_checked_again_for_each_request(receiver, settings):
    destination = add(f"http://erp.test:{receiver.server_port}")
    settings.RECIBO_FORWARD_NETWORKS = []
    result = send(destination)
    assert (result.outcome, receiver.requests) == ("permanent", [])
    assert "127.0.0.1 is not public" in result.error


def test_of_a_hosts_addresses_only_the_allowed_are_tried(monkeypatch):
    found = [(0, 0, 0, "", (address, 0)) for address in ("10.0.0.1", "127.0.0.1", "fe80::1")]
    monkeypatch.setattr(socket, "getaddrinfo", lambda *args, **options: found)
    assert sending.addresses_of(httpx.URL("http://erp.test")) == ["127.0.0.1"]


@pytest.mark.parametrize(
    ("status", "headers", "outcome", "retry_after", "hold"),
    [
        (202, {}, "succeeded", 0, 0),
        (307, {"Location": "/elsewhere"}, "error", 0, 0),
        (410, {}, "permanent", 0, 0),
        (500, {"Retry-After": "30"}, "error", 30, 0),
        (500, {}, "error", 0, 0),
        (429, {}, "error", 0, 2),
        (502, {}, "error", 0, 2),
        (504, {"Retry-After": "30"}, "error", 30, 30),
        (503, {"Retry-After": "30"}, "error", 30, 30),
    ],
)
def test_what_each_answer_means(receiver, status, headers, outcome, retry_after, hold):
    receiver.answers = [(status, headers, b"a" * 5000)]
    result = send(add(receiver.url))
    assert (result.outcome, result.retry_after, result.hold) == (outcome, retry_after, hold)
    assert (result.http_status, result.answer, len(receiver.requests)) == (status, "a" * 1024, 1)


def test_a_success_stands_though_its_body_is_cut_short(receiver):
    receiver.answers = [(200, {"Content-Length": 100}, b"cut")]
    assert send(add(receiver.url)).outcome == "succeeded"


def test_a_server_that_refuses_or_never_answers_is_a_failed_attempt(monkeypatch):
    monkeypatch.setattr(sending, "DEADLINE", 0.2)
    with socket.socket() as server:
        server.bind(("127.0.0.1", 0))
        destination = add(f"http://127.0.0.1:{server.getsockname()[1]}")
        assert send(destination).error.startswith("ConnectError")
        server.listen()
        assert send(destination).outcome == "timeout"


@pytest.mark.parametrize(
    ("start", "outcome"),
    [(b"HTTP/1.1 200 OK\r\nContent-Length: 999999\r\n\r\n", "succeeded"), (b"HTTP/1.1 200 OK\r\nSlow: ", "timeout")],
)
def test_an_answer_that_drips_ends_by_a_deadline_and_its_status_stands(monkeypatch, start, outcome):
    monkeypatch.setattr(sending, "DEADLINE", 1)
    monkeypatch.setattr(posting, "BODY_DEADLINE", 0.1)
    with dripping(start) as url:
        assert send(add(url)).outcome == outcome


def test_a_forward_says_when_its_event_happened_and_what_a_dispute_blocks(receiver):
    add(receiver.url)
    receive(make_source("cop", "mono"), mono("bank_transfer_approved", minute=7))
    receive(
        make_source(),
        pix("pix.charge.paid"),
        pix("pix.refund.requested", amount=400_000, defense_deadline="2026-11-10T12:00:00-03:00"),
        at=(at := timezone.now()),
    )
    forward_due()
    bodies = {(body := json.loads(one.body))["type"]: body for one in receiver.requests}
    assert bodies["bank_transfer_approved"]["timestamp"] == "2026-11-03T15:07:00Z"
    assert bodies["pix.charge.paid"]["timestamp"] == at.isoformat().replace("+00:00", "Z")
    payment = bodies["pix.refund.requested"]["payment"]
    assert (payment["blocked"], payment["deadline"]) == ("40.00", "2026-11-10T15:00:00Z")


def test_a_connection_is_used_again_and_carries_no_cookie(receiver):
    add(receiver.url)
    receiver.answers = [(200, {"Set-Cookie": "a=b"}, b"a" * 5000), (200, {"Content-Length": 0}, b"")]
    source = make_source()
    receive(source, pix("pix.charge.paid", 1), pix("pix.charge.paid", 2))
    forward_due()
    first, second = receiver.requests
    assert first.port == second.port and "cookie" not in second.headers


@pytest.mark.parametrize(
    "first",
    [
        b"HTTP/1.1 103 Early Hints\r\n\r\nHTTP/1.1 200 OK\r\nContent-Length: 2\r\n\r\nok",
        b"HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n1\r\no\r\n1\r\nk\r\n0\r\n\r\n",
        b"HTTP/1.0 200 OK\r\n\r\nok",
    ],
)
def test_a_connection_that_the_server_has_closed_is_not_used_again(first):
    def serve():
        for _ in range(2):
            with server.accept()[0] as client:
                request = b""
                while not request.endswith(b"{}"):
                    request += client.recv(65536)
                client.sendall(first)
            closed.release()

    with socket.create_server(("127.0.0.1", 0)) as server:
        closed = threading.Semaphore(0)
        threading.Thread(target=serve, daemon=True).start()
        poster = posting.Poster(httpx.URL(f"http://erp.test:{server.getsockname()[1]}"), "127.0.0.1")
        for _ in range(2):
            assert poster.post({}, b"{}", time.monotonic() + 30) == (200, "", "ok")
            assert closed.acquire(timeout=30)
        poster.close()


def test_a_410_pauses_the_destination_until_its_url_is_corrected(receiver):
    destination = add(receiver.url)
    receiver.answers = [(410, {}, b"")]
    receive(make_source(), pix("pix.charge.paid", 1), pix("pix.charge.paid", 2))
    forward_due()
    assert list(Run.objects.order_by("pk").values_list("status", flat=True)) == ["failed", "pending"]
    assert Handler.objects.get().gone
    assert AuditEntry.objects.values_list("action", "reason").latest("pk") == ("handler.pause", "HTTP 410 Gone")
    change_destination(Actor.cli(), destination, f"{receiver.url}/new", ["*"], None, "events")
    forward_due()
    assert [one.path for one in receiver.requests] == ["/", "/new"]


def test_a_replaced_secret_stops_signing_after_a_day(receiver):
    destination = add(receiver.url)
    old = destination.secret
    new = replace_secret(Actor.cli(), destination, timezone.now() - OVERLAP)
    destination.refresh_from_db()
    send(destination)
    [request] = receiver.requests
    assert Webhook(new).verify(request.body, request.headers)["type"] == "recibo.test"
    with pytest.raises(WebhookVerificationError):
        Webhook(old).verify(request.body, request.headers)


def test_the_certificate_must_be_for_the_destinations_name(tmp_path, monkeypatch):
    tls = self_signed("erp.test", path := tmp_path / "erp.pem")
    with receiving(tls) as receiver:
        right, wrong = (add(f"https://{host}.test:{receiver.server_port}", host) for host in ("erp", "other"))
        assert "CERTIFICATE_VERIFY_FAILED" in send(right).error
        monkeypatch.setattr(posting, "trusted", lambda: ssl.create_default_context(cafile=path))
        assert send(right).outcome == "succeeded"
        assert "Hostname mismatch" in send(wrong).error
