"""The shipped configuration in real HAProxy. Only its addresses, files, user and patience are changed."""

import os
import re
import shutil
import socket
import ssl
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta
from pathlib import Path

import pytest
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

from ingest.actions import inbox, sources
from ingest.actions.audit import Actor
from ingest.actions.errors import ActionError
from ingest.models.deliveries import Delivery
from ingest.models.events import Event
from ingest.models.sources import Source
from recibo.embedded.children import Child
from recibo.management import trials
from tests.harness import wire
from tests.harness.waiting import free_port
from tests.histories import mono, pix
from tests.system.endpoint import raw

HAPROXY = shutil.which("haproxy", path=f"{os.environ['PATH']}:/usr/sbin")
SHIPPED = Path(__file__).parents[3] / "deploy/haproxy.cfg"

pytestmark = pytest.mark.skipif(not HAPROXY, reason="This test needs haproxy on PATH.")


def certificate(subject="CN=localhost", authority=None, days=1):
    """With its key, as PEM. `authority` is another such text; with none, it signs itself and can sign others."""
    key, now = ec.generate_private_key(ec.SECP256R1()), datetime.now(UTC)
    name = issuer = x509.Name.from_rfc4514_string(subject)
    signer = serialization.load_pem_private_key(authority.encode(), None) if authority else key
    if authority:
        issuer = x509.load_pem_x509_certificate(authority.encode()).subject
    period = now - timedelta(2), now + timedelta(days)
    builder = x509.CertificateBuilder(issuer, name, key.public_key(), x509.random_serial_number(), *period)
    builder = builder.add_extension(x509.SubjectAlternativeName([x509.DNSName("localhost")]), False)
    builder = builder.add_extension(x509.BasicConstraints(not authority, None), True)
    pem = serialization.Encoding.PEM
    private = key.private_bytes(pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
    return (builder.sign(signer, hashes.SHA256()).public_bytes(pem) + private).decode()


@contextmanager
def front(installation, changes):
    """Gives a function that opens a TLS connection to it, with a client certificate if it is given one."""
    port, pem = free_port(), installation.file("front.pem", certificate())
    config = SHIPPED.read_text()
    for shipped, here in {
        "user haproxy": "",
        "group haproxy": "",
        "log /dev/log": "log stdout format raw",
        "maxconn 4000": "maxconn 50",
        "bind :443": f"bind 127.0.0.1:{port}",
        "/etc/haproxy/recibo.pem": str(pem),
        "127.0.0.1:8000": f"127.0.0.1:{installation.port}",
        **changes,
    }.items():
        assert shipped in config
        config = config.replace(shipped, here)
    haproxy = Child("haproxy", [HAPROXY, "-db", "-f", installation.file("haproxy.cfg", config)], installation.folder)
    installation.front_url = f"https://localhost:{port}"

    def connect(client=None):
        context = ssl.create_default_context(cafile=pem)
        context.verify_flags &= ~ssl.VERIFY_X509_STRICT
        if client:
            context.load_cert_chain(installation.file("client.pem", client))
        return context.wrap_socket(raw.connect(port), server_hostname="localhost")

    def listens():
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", port)) == 0

    with open(installation.folder / "log", "ab") as log:
        haproxy.start(stdout=log, stderr=log)
    try:
        installation.wait_until(haproxy, "HAProxy", listens)
        yield connect
    finally:
        haproxy.stop()


def test_the_printed_names_pass_and_nothing_but_webhooks_is_exposed(installation):
    sources.add_source(Actor.cli(), "konta", "minhakonta", wire.SECRET)
    sources.add_source(Actor.cli(), "mono", "mono", wire.SECRET)
    installation.env["RECIBO_TRUSTED_PROXIES"] = "127.0.0.1"
    installation.start_web()
    body, other = wire.encode(pix("pix.charge.paid", event_type=None)), wire.encode(mono("account_credited"))
    usual = wire.signed_headers("minhakonta", body, event_id="e-1") | {"X-MinhaKonta-Event-Type": "pix.charge.paid"}
    printed = {name.replace("MinhaKonta", "Minha Konta"): value for name, value in usual.items()}
    with raw.connect(installation.port) as direct:
        assert raw.status(direct, raw.post("/webhooks/konta", printed, body)) == 400

    with front(installation, {}) as connect, connect() as connection:
        forged = {"X-Forwarded-For": "203.0.113.9"}
        assert raw.status(connection, raw.post("/webhooks/konta", printed | forged, body)) == 200
        assert raw.status(connection, raw.post("/webhooks/konta/", usual, body)) == 200
        assert raw.status(connection, raw.post("/webhooks/konta", {}, body)) == 401
        chunked = wire.signed_headers("mono", other) | {"Transfer-Encoding": "chunked"}
        assert raw.status(connection, raw.head("/webhooks/mono", chunked) + raw.chunks(other, b"")) == 200
        for path in ("/", "/accounts/login/", "/api/v1/status", "/metrics", "/healthz", "/webhooks/../events/"):
            with connect() as outsider:
                assert raw.status(outsider, raw.head(f"{path}?q=12345678909", {}, "GET")) == 404, path
    assert "/api/v1/status" in installation.log and "12345678909" not in installation.log

    inbox.read_unread(datetime.now(UTC))
    event = Event.objects.get(source__name="konta")
    assert (event.type, event.provider_event_id, event.external_id) == ("pix.charge.paid", "e-1", "order-1")
    assert (bytes(event.delivery.body), event.delivery.address) == (body, "127.0.0.1")
    assert list(Delivery.objects.order_by("id").values_list("verdict", flat=True)) == [
        *("verified", "verified", "missing", "verified")
    ]

    with front(installation, {"src 0.0.0.0/32": "src 127.0.0.0/8"}) as connect, connect() as staff:
        assert raw.status(staff, raw.head("/accounts/login/", {}, "GET")) == 200


def test_a_bank_is_verified_by_its_certificate_and_nobody_by_a_header(installation):
    authority, subject = certificate("CN=Bank authority"), "CN=pix.bank.example,O=Banco Efí"
    bank, claim = certificate(f"{subject},C=BR", authority), {"X-Client-Subject": subject}
    for name, options in {"bank": {"subject": subject}, "plain": {}}.items():
        source = sources.add_source(Actor.cli(), name, "apipix", wire.SECRET)
        Source.objects.filter(pk=source.pk).update(options=options)
    installation.env["RECIBO_TRUSTED_PROXIES"] = "127.0.0.1"
    installation.start_web()
    body = wire.encode({"pix": [{"endToEndId": "E1", "txid": "order-1", "valor": "12.50"}]})
    mutual = {"# verify optional": "verify optional", "/etc/haproxy/banks.pem": str(installation.file("ca", authority))}

    def answer(connect, client=None, headers=None, path="/webhooks/bank/pix"):
        with connect(client) as connection:
            return raw.status(connection, raw.post(path, headers or {}, body))

    with front(installation, mutual) as connect:
        assert answer(connect, bank) == 200
        assert answer(connect, path=f"/webhooks/bank?hmac={wire.SECRET}&ignorar=/pix") == 200
        assert answer(connect) == 401  # Efí's first request at registration.
        assert answer(connect, bank, path="/webhooks/plain/pix") == 401
        customer = certificate("CN=customer,O=Banco Efí", authority)
        for client in (None, customer):
            for name in ("X-Client-Subject", "x-client-subject ", "X_Client_Subject"):
                assert answer(connect, client, {name: subject}) == 401, name
        stranger = certificate(subject, certificate("CN=Bank authority"))
        for client in (stranger, certificate(subject), certificate(subject, authority, days=-1)):
            with pytest.raises(OSError), connect(client) as connection:  # The handshake fails.
                connection.sendall(raw.post("/webhooks/bank/pix", {}, body))
                connection.recv(1)
    with front(installation, {}) as connect:  # As shipped, it asks for no certificate.
        assert answer(connect, bank, claim) == 401
    with socket.create_connection(("127.0.0.1", installation.port), source_address=("127.0.0.2", 0)) as untrusted:
        forged = claim | {"X-Forwarded-For": "127.0.0.1"}
        assert raw.status(untrusted, raw.post("/webhooks/bank/pix", forged, body)) == 401

    by_certificate, _ = Delivery.objects.filter(verdict="verified").order_by("id")
    assert by_certificate.secret_id is None and "CN=pix.bank.example" in by_certificate.headers[":subject"]
    assert wire.SECRET not in installation.log
    inbox.read_unread(datetime.now(UTC))
    assert (Event.objects.get().payment.external_id, Event.objects.get().payment.net) == ("order-1", 12.5)


def test_slow_senders_are_cut_off_before_they_reach_recibo(installation):
    request = raw.post("/webhooks/konta", {}, b"{}")  # No web server runs, so whatever is passed on gets a 503.
    with front(installation, {"timeout http-request 10s": "timeout http-request 1s"}) as connect:
        for unfinished in (request[:30], request[:-1]):  # In its headers, and in its body.
            with connect() as connection:
                assert raw.status(connection, unfinished) == 408


def test_doctor_tells_a_front_that_passes_names_with_a_space_from_one_that_drops_them(
    installation, settings, monkeypatch
):
    sources.add_source(Actor.cli(), "konta", "minhakonta", wire.SECRET)
    installation.start_web()
    monkeypatch.setenv("SSL_CERT_FILE", str(installation.folder / "front.pem"))
    with front(installation, {}):
        settings.RECIBO_WEBHOOK_URL = installation.front_url
        assert "passes on headers with a space" in trials.front(datetime.now(UTC))
    with pytest.raises(ActionError, match="cannot be reached from here"):
        trials.front(datetime.now(UTC))

    option = "    option accept-invalid-http-request\n"
    with front(installation, {option: f'{option}    http-request del-header "x-minha konta-" -m beg\n'}):
        public = {"RECIBO_WEBHOOK_URL": installation.front_url, "SSL_CERT_FILE": os.environ["SSL_CERT_FILE"]}
        dropping = installation.cli("doctor", "--front", check=False, env=public)
    assert re.search("FAIL front .* does not pass on X-Minha Konta-Signature", dropping.stdout)
    assert not Delivery.objects.exists()
