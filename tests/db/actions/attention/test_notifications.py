"""Against an SMTP server and an HTTP server that the tests start."""

import json
import re
import ssl
import threading
from datetime import timedelta
from email import message_from_bytes, policy
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from ipaddress import ip_address
from pathlib import Path
from types import SimpleNamespace

import pytest
from aiosmtpd.controller import Controller
from aiosmtpd.smtp import AuthResult
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec
from django.utils import timezone

from ingest.actions.attention import triage
from ingest.actions.audit import Actor
from ingest.actions.notifications.sending import send_test, unsent
from ingest.models.attention import Item, Notification
from ingest.models.runs import Handler, Run
from tests.harness.waiting import free_port
from tests.histories import pix

CPF = "52998224725"


class Mailbox:
    def __init__(self):
        self.messages, self.recipients, self.down = [], [], False
        self.refused_subject = None

    async def handle_RCPT(self, server, session, envelope, address, options):
        if address.startswith("left@"):
            return "550 No such mailbox"
        envelope.rcpt_tos.append(address)
        return "250 OK"

    async def handle_DATA(self, server, session, envelope):
        if self.down or (self.refused_subject and self.refused_subject in envelope.content):
            return "451 Try again later"
        self.recipients += envelope.rcpt_tos
        self.messages.append(message_from_bytes(envelope.content, policy=policy.default))
        return "250 OK"

    @property
    def subjects(self):
        return [message["Subject"].removeprefix("[Recibo] ") for message in self.messages]


@pytest.fixture
def mailbox(settings):
    box, port = Mailbox(), free_port()
    server = Controller(box, hostname="127.0.0.1", port=port, ready_timeout=60)
    server.start()
    url = f"mailto://127.0.0.1:{port}?from=recibo@example.com&to=ops@example.com&format=text"
    settings.RECIBO_NOTIFY = [*settings.RECIBO_NOTIFY, url]
    settings.RECIBO_URL = "https://recibo.example.com"
    yield box
    server.stop()


@pytest.fixture
def chat(settings):
    posts = []

    class Hook(BaseHTTPRequestHandler):
        def do_POST(self):
            posts.append(json.loads(self.rfile.read(int(self.headers["Content-Length"]))))
            self.send_response(200)
            self.end_headers()

    with ThreadingHTTPServer(("127.0.0.1", 0), Hook) as server:
        threading.Thread(target=server.serve_forever, args=[0.05]).start()
        settings.RECIBO_NOTIFY = [*settings.RECIBO_NOTIFY, f"json://127.0.0.1:{server.server_port}/hook-key"]
        yield posts
        server.shutdown()


def dispute(clock, number=1, days=3, **fields):
    deadline = (clock.now + timedelta(days=days)).isoformat()
    clock.receive(
        pix("pix.charge.paid", number, **fields), pix("pix.refund.requested", number, defense_deadline=deadline)
    )


def test_one_message_when_it_opens_one_as_the_deadline_nears_and_one_when_it_clears(clock, mailbox, chat):
    dispute(clock)
    clock.notify()
    assert f"pix · deadline 2026-11-06 12:30 -03 · https://recibo.example.com/attention/{Item.objects.get().pk}/" in (
        mailbox.messages[0].get_content()
    )
    clock.notify(hours=47)
    assert len(mailbox.messages) == 1
    for _ in range(3):
        clock.notify(hours=2)
    clock.receive(pix("pix.infraction.resolved", status="CLOSED", analysis_result="DISAGREED"))
    for _ in range(2):
        clock.notify(hours=1)

    assert mailbox.subjects == [
        "Needs attention: Open dispute",
        "Deadline is near: Open dispute",
        "Cleared: Open dispute",
    ]
    assert set(mailbox.recipients) == {"ops@example.com"}
    assert [post["title"] for post in chat] == [message["Subject"] for message in mailbox.messages]


def test_a_dispute_that_opens_near_its_deadline_is_told_once(clock, mailbox):
    dispute(clock, days=0.5)
    clock.notify()
    clock.notify(hours=1)
    assert mailbox.subjects == ["Needs attention: Open dispute"]


def test_a_storm_is_one_message_a_kind_and_what_follows_it_gathers(clock, mailbox):
    clock.receive(*(pix("pix.payout.held", number) for number in range(300)), b"junk")
    for number in range(300, 304):
        clock.now += timedelta(minutes=1)
        clock.receive(pix("pix.payout.held", number))
    clock.notify(minutes=56, seconds=30)
    assert mailbox.subjects == ["Needs attention: Payout held too long (300)", "Needs attention: Unreadable events"]
    text = mailbox.messages[0].get_content()
    assert text.count("/attention/") == 6
    assert "295 more: https://recibo.example.com/attention/?kind=held" in text
    for _ in range(11):
        clock.notify(minutes=1)
    assert mailbox.subjects[2:] == ["Needs attention: Payout held too long (4)"]


def test_no_text_from_a_delivery_or_a_handler_is_sent(clock, mailbox, chat):
    Handler.objects.create(name="credit", patterns=["*"], retries=0, timeout=30)
    dispute(clock, external_id=f"private-{CPF}", payer_document=CPF, counterparty_name="Private Name")
    clock.receive(pix(f"private.{CPF}"), pix("pix.payout.held", 2, external_id="private"))
    Run.objects.update(status="failed", cause=f"KeyError: private {CPF}", finished_at=clock.now)
    clock.notify(hours=2)
    assert len(chat) == len(mailbox.messages) == 4
    sent = json.dumps(chat) + "".join(message["Subject"] + message.get_content() for message in mailbox.messages)
    assert CPF not in sent
    assert "private" not in sent.lower()


def test_a_channel_that_is_down_gets_its_messages_later_in_order_and_holds_up_no_other(clock, mailbox, chat):
    mailbox.down = True
    dispute(clock)
    clock.notify()
    clock.receive(pix("pix.infraction.defense_submitted"))
    clock.notify()
    assert len(chat) == 2
    assert [message.attempts for message in unsent().order_by("pk")] == [1, 0]
    mailbox.down = False
    clock.notify(minutes=1)
    assert mailbox.subjects == ["Needs attention: Open dispute", "Cleared: Open dispute"]
    assert len(chat) == 2
    assert "hook-key" not in str(list(Notification.objects.values()))


def test_a_dismissed_item_is_told_of_no_more(clock, mailbox):
    dispute(clock)
    clock.notify()
    triage.dismiss(Actor.cli(), Item.objects.all(), clock.now, "We accept the refund")
    clock.notify(hours=60)
    clock.receive(pix("pix.infraction.defense_submitted"))
    clock.notify()
    assert len(mailbox.messages) == 1


def test_a_new_channel_hears_of_what_is_open_and_not_of_what_came_and_went(clock, request):
    dispute(clock)
    clock.receive(b"junk")
    clock.notify()
    clock.receive(pix("pix.infraction.defense_submitted"))
    mailbox = request.getfixturevalue("mailbox")
    clock.notify()
    assert mailbox.subjects == ["Needs attention: Unreadable events"]


def test_the_test_message_names_the_channels_that_failed(db, mailbox, settings):
    settings.RECIBO_NOTIFY = [*settings.RECIBO_NOTIFY, "not-a-url"]
    assert send_test(Actor.cli()) == [2]
    assert mailbox.subjects == ["Test"]


def certificate_file(folder):
    key, name, now = ec.generate_private_key(ec.SECP256R1()), x509.Name.from_rfc4514_string("CN=mail"), timezone.now()
    year = timedelta(days=3650)
    certificate = (
        x509.CertificateBuilder(name, name, key.public_key(), 1, now - year, now + year)
        .add_extension(x509.SubjectAlternativeName([x509.IPAddress(ip_address("127.0.0.1"))]), critical=False)
        .sign(key, hashes.SHA256())
    )
    pem, path = serialization.Encoding.PEM, folder / "mail.pem"
    private = key.private_bytes(pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
    path.write_bytes(private + certificate.public_bytes(pem))
    return path


@pytest.mark.parametrize("mode", ["starttls", "ssl"])
def test_over_tls_a_dead_mailbox_neither_repeats_nor_holds_up_the_others_mail(
    clock, settings, tmp_path, monkeypatch, mode
):
    def sign_in(server, session, envelope, mechanism, login):
        encrypted = server.transport.get_extra_info("ssl_object") is not None
        return AuthResult(success=encrypted and (login.login, login.password) == (b"recibo", b"pass"))

    box, port, path, tls = Mailbox(), free_port(), certificate_file(tmp_path), ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(path)
    security = {"tls_context": tls, "require_starttls": True} if mode == "starttls" else {"ssl_context": tls}
    server = Controller(
        box, "127.0.0.1", port, ready_timeout=60, authenticator=sign_in, auth_require_tls=False, **security
    )
    to = "ana@example.com,left@example.com,rui@example.com"
    settings.RECIBO_NOTIFY = [f"mailtos://recibo:pass@127.0.0.1:{port}?mode={mode}&from=recibo@example.com&to={to}"]
    server.start()
    try:
        clock.receive(b"junk")
        clock.notify()
        assert box.messages == []  # Its certificate is not trusted yet.
        monkeypatch.setenv("SSL_CERT_FILE", str(path))
        clock.notify(minutes=1)
        dispute(clock)
        for _ in range(2):
            clock.notify(minutes=20)
    finally:
        server.stop()
    assert sorted(zip(box.recipients, box.subjects, strict=True)) == [
        (f"{name}@example.com", f"Needs attention: {title}")
        for name in ("ana", "rui")
        for title in ("Open dispute", "Unreadable events")
    ]
    assert unsent().count() == 2


def test_a_message_that_is_refused_holds_up_no_other_and_cleared_is_never_the_last_word_on_what_is_open(clock, mailbox):
    dispute(clock)
    clock.notify()
    mailbox.refused_subject = b"Cleared"
    clock.receive(pix("pix.infraction.defense_submitted"))
    clock.notify()
    dispute(clock, 2)
    clock.notify(minutes=11)
    mailbox.refused_subject = None
    clock.notify(hours=1)
    assert mailbox.subjects == ["Needs attention: Open dispute"] * 2
    assert not unsent().exists()


def test_the_documented_teams_url_posts_to_the_address_that_teams_gave(db, settings, monkeypatch):
    [url] = re.findall(
        r"`(https://HOST/powerautomate\S+)`", (Path(__file__).parents[4] / "docs/monitoring.md").read_text()
    )
    url = url.replace("HOST", "a1.b2.environment.api.powerplatform.com").replace("…", "api-version=1&sig=Signature")
    posts = []
    answer = SimpleNamespace(status_code=202, content=b"")
    monkeypatch.setattr("requests.post", lambda address, **sent: posts.append((address, sent["params"])) or answer)
    settings.RECIBO_NOTIFY = [url]
    assert send_test(Actor.cli()) == []
    [(address, query)] = posts
    assert (address, query["sig"], query["api-version"]) == (url.partition("?")[0], "Signature", "1")
