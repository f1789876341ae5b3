import ssl
import subprocess

from ingest.actions.audit import Actor
from ingest.actions.lookups.access import set_access
from ingest.demo.standin import StandIn
from tests.asking import NOW, look_up
from tests.histories import make_source


def test_a_bank_is_verified_and_shown_the_client_certificate(connect, tmp_path, monkeypatch):
    certificate, key = tmp_path / "certificate.pem", tmp_path / "key.pem"
    request = "openssl req -x509 -newkey ed25519 -nodes -subj /CN=bank -addext subjectAltName=IP:127.0.0.1"
    subprocess.run([*request.split(), "-out", certificate, "-keyout", key], check=True, capture_output=True)
    tls = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH, cafile=certificate)
    tls.load_cert_chain(certificate, key)
    tls.verify_mode = ssl.CERT_REQUIRED
    source, bank = make_source(provider="apipix"), StandIn("apipix")
    bank.socket = tls.wrap_socket(bank.socket, server_side=True)
    with bank:
        credentials = bank.module.CREDENTIALS | {"certificate": certificate.read_text() + key.read_text()}
        set_access(Actor.cli(), source, bank.url.replace("http:", "https:"), credentials, NOW)
        assert (look_up(source, end_to_end_id="E1").trouble, bank.calls) == ("tls", 0)
        monkeypatch.setenv("SSL_CERT_FILE", str(certificate))
        assert (look_up(source, end_to_end_id="E1").answer, bank.calls) == ("unknown", 2)
