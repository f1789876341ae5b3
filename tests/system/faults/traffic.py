"""A provider that retries until it is acknowledged and remembers what was, and the audit of what Recibo made of it."""

import json
import threading
import time
import uuid
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from decimal import Decimal
from random import Random

import httpx
from django.db import connection
from django.db.models import Q
from django.utils import timezone

from ingest.actions import sources
from ingest.actions.audit import Actor
from ingest.demo.simulator.histories import Teller
from ingest.demo.simulator.posts import Disorder
from ingest.models.deliveries import Delivery
from ingest.models.runs import Run
from tests import histories
from tests.harness import wire
from tests.harness.waiting import wait_for

SENDERS = 8
PROVIDER_TIMEOUT = 30
HANDLERS = """
import json
from ingest.handlers import handler, on_change

@on_change("payment.*", name="wallet", retries=20)
def wallet(change):
    entry = [change.key, change.id, change.payment_id, change.external_id, str(change.net)]
    with open("wallet", "a") as wallet:
        wallet.write(json.dumps(entry) + "\\n")

@handler("*", name="books", retries=20)
def books(event):
    with open("calls", "a") as calls:
        calls.write(event.idempotency_key + "\\n")
"""


class Traffic:
    def __init__(self, installation, seed=1, pause=0.05, source=None):
        installation.handlers(HANDLERS)
        self.installation, self.pause = installation, pause
        self.source = source or sources.add_source(Actor.cli(), "pix", "minhakonta", wire.SECRET)
        self.urls = [installation.url]
        self.acknowledged = {}  # By a header that is new in every attempt.
        self.answers = []  # Every attempt's status; None if the connection failed, "late" if it timed out.
        self.dice, self.lock, self.stopping = Random(seed), threading.Lock(), threading.Event()
        teller = Teller("minhakonta", seed, timezone.now())
        self.posts = Disorder(0.2, 0.3, 0).posts(iter(lambda: teller.draw(timezone.now(), False), None), self.dice)

    @contextmanager
    def flowing(self):
        self.stopping.clear()
        with ThreadPoolExecutor(SENDERS) as pool:
            senders = [pool.submit(self.send) for _ in range(SENDERS)]
            try:
                yield self
            finally:
                self.stopping.set()
        for sender in senders:
            sender.result()

    def send(self):
        with httpx.Client(timeout=PROVIDER_TIMEOUT, trust_env=False) as http:
            while not self.stopping.wait(self.pause):
                with self.lock:
                    message = next(self.posts).message
                while self.attempt(http, wire.encode(message.body), message.event_id) != 200:
                    if self.stopping.wait(0.1):
                        return

    def attempt(self, http, body, event_id):
        attempt = uuid.uuid4().hex
        headers = wire.signed_headers("minhakonta", body, event_id=event_id) | {"X-Attempt": attempt}
        try:
            status = http.post(
                self.dice.choice(self.urls) + self.source.path, content=body, headers=headers
            ).status_code
        except httpx.TransportError as error:
            status = "late" if isinstance(error, httpx.TimeoutException) else None
        self.answers.append(status)
        if status == 200:
            self.acknowledged[attempt] = body
        return status

    def next_answers(self, count=SENDERS):
        """The statuses of attempts that start from now on."""
        start = len(self.answers) + SENDERS
        wait_for("answers", lambda: len(self.answers) >= start + count)
        return set(self.answers[start : start + count])

    def wait_for_more(self, count=40):
        target = len(self.acknowledged) + count
        wait_for("deliveries to be acknowledged", lambda: len(self.acknowledged) >= target)
        time.sleep(self.dice.uniform(0, 0.3))

    def audit(self):
        """Every acknowledged delivery is there, each event once, each payment as in a clean run, each run ended."""
        bodies, events = self.audit_events()
        assert list(Run.objects.values_list("status", flat=True)) == ["succeeded"] * (
            len(events) + self.source.changes.count()
        )
        calls = (self.installation.folder / "calls").read_text().split()
        assert set(calls) == {event.idempotency_key("books") for event in events}
        assert len(calls) <= sum(Run.objects.filter(change=None).values_list("attempts", flat=True))
        self.audit_wallet()

        clean = histories.make_source("clean")
        histories.receive(clean, *bodies)
        assert histories.picture(self.source) == histories.picture(clean)

    def audit_events(self):
        """Stop when all is done. Gives the stored bodies and their events."""
        self.installation.drain()
        self.installation.stop()
        connection.close()  # PostgreSQL may have been restarted.
        assert set(self.answers) <= {200, 503, None}
        deliveries = list(Delivery.objects.filter(source=self.source).select_related("reading").order_by("?"))
        stored = {delivery.headers["x-attempt"]: bytes(delivery.body) for delivery in deliveries}
        assert len(self.acknowledged.items() - stored.items()) == 0, "acknowledged deliveries were lost"
        events = list(self.source.events.all())
        assert {delivery.reading.event_id for delivery in deliveries} == {event.id for event in events}
        assert len(events) == len(set(stored.values()))
        return list(stored.values()), events

    def audit_wallet(self):
        """A wallet that posts each key once got each payment's changes in order, and equals the payments."""
        posted, latest, wallet = set(), Counter(), Counter()
        for line in (self.installation.folder / "wallet").read_text().splitlines():
            key, change_id, payment_id, account, net = json.loads(line)
            assert change_id >= latest[payment_id], "a change came after a later one of its payment"
            latest[payment_id] = change_id
            wallet[account] += 0 if key in posted else Decimal(net)
            posted.add(key)
        assert posted == {str(key) for key in self.source.changes.values_list("key", flat=True)}
        for payment in self.source.payments.all():
            # While a payment's net is unknown, what was posted for it stands.
            rows = Q(payment=payment) | Q(payment__merged_into=payment)
            stands = sum(self.source.changes.filter(rows).values_list("net", flat=True))
            wallet[payment.external_id] -= stands if payment.net is None else payment.net
        assert {account: off for account, off in wallet.items() if off} == {}
