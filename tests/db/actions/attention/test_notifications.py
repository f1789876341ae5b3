"""Against an SMTP server and an HTTP server that the tests start."""

import json
import socket
import threading
from datetime import timedelta
from email import message_from_bytes, policy
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from aiosmtpd.controller import Controller

from ingest.actions.attention import triage
from ingest.actions.audit import Actor
from ingest.actions.notifications.sending import send_test, unsent
from ingest.models.attention import Item, Notification
from ingest.models.runs import Handler, Run
from tests.histories import pix

CPF = "52998224725"


class Mailbox:
    def __init__(self):
        self.messages, self.recipients, self.down = [], [], False

    async def handle_DATA(self, server, session, envelope):
        if self.down:
            return "451 Try again later"
        self.recipients += envelope.rcpt_tos
        self.messages.append(message_from_bytes(envelope.content, policy=policy.default))
        return "250 OK"

    @property
    def subjects(self):
        return [message["Subject"].removeprefix("[Recibo] ") for message in self.messages]


@pytest.fixture
def mailbox(settings):
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    box = Mailbox()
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
        "Needs attention: Open MED dispute",
        "Deadline is near: Open MED dispute",
        "Cleared: Open MED dispute",
    ]
    assert set(mailbox.recipients) == {"ops@example.com"}
    assert [post["title"] for post in chat] == [message["Subject"] for message in mailbox.messages]


def test_a_dispute_that_opens_near_its_deadline_is_told_once(clock, mailbox):
    dispute(clock, days=0.5)
    clock.notify()
    clock.notify(hours=1)
    assert mailbox.subjects == ["Needs attention: Open MED dispute"]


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
    assert mailbox.subjects == ["Needs attention: Open MED dispute", "Cleared: Open MED dispute"]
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
