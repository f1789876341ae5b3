import asyncio
import json
import time

import psycopg
import pytest
from django.db import connection
from django.utils import timezone

from ingest.actions import inbox, sources
from ingest.actions.audit import Actor
from ingest.endpoint import bodies, database, source_cache
from ingest.models.deliveries import Delivery, Unread
from ingest.models.events import Event
from ingest.models.payments import Payment
from recibo.environment import networks
from tests.harness import wire
from tests.histories import mono, pix

PAID = pix("pix.charge.paid")
SIGNATURE, TIMESTAMP = "X-MinhaKonta-Signature", "X-MinhaKonta-Timestamp"
ODD_BODIES = [
    b"",
    b"not JSON",
    b"\0",
    b"\xff\xfe{\0}\0",
    b"[]",
    b"null",
    b"[" * 200_000,
    b'{"a":' * 5_000 + b"1" + b"}" * 5_000,
    b'{"event_type": "pix.charge.paid", "end_to_end_id": "E\\u0000", "external_id": "\\ud800", "amount": 1}',
    b'{"event_type": "pix.charge.paid", "end_to_end_id": "E2", "amount": ' + b"9" * 100_000 + b"}",
    b'{"event_type": "pix.charge.paid", "end_to_end_id": "E3", "amount": 1e999999999999999999999}',
    b'{"event_type": "pix.charge.paid", "end_to_end_id": "E4", "amount": NaN}',
    b'{"event": {"type": "account_credited", "data": {"id": "\\u0000", "amount": {"amount": 1e400}}}}',
    wire.encode(pix("pix.charge.paid", end_to_end_id=(LONG := "".join(map(str, range(20_000)))), external_id=LONG)),
    wire.encode(mono("account_credited", LONG, external_id=LONG)),
    wire.encode({"event_type": LONG, "event": {"type": LONG}}),
]


def part(body, more=True):
    return {"type": "http.request", "body": body, "more_body": more}


def latest():
    return Delivery.objects.latest("id")


def test_each_verdict_has_its_answer_and_is_kept_with_the_exact_bytes(door):
    konta, colombia = door.add_source(), door.add_source("mono", "mono")
    body = b' {"b": 1.10,\r\n "a": "\xc3\xa7"}\n'
    for source, options, verdict in [
        (konta, {}, "verified"),
        (konta, {"age": 3600}, "stale"),
        (konta, {"age": -3600}, "stale"),
        (konta, {"secret": "other"}, "mismatch"),
        (konta, {"headers": {SIGNATURE: None}}, "missing"),
        (konta, {"headers": {TIMESTAMP: None}}, "malformed"),
        (konta, {"headers": {SIGNATURE: "unsigned"}}, "unsigned"),
        (colombia, {}, "verified"),
        (colombia, {"age": 3600}, "stale"),
        (colombia, {"secret": "other", "age": 3600}, "mismatch"),
        (colombia, {"headers": {"Mono-Signature": None}}, "missing"),
        (colombia, {"headers": {"Mono-Signature": "unsigned"}}, "malformed"),
    ]:
        assert door.send(source, body, **options) == (200 if verdict == "verified" else 401)
        stored = latest()
        assert (stored.source, stored.verdict, bytes(stored.body)) == (source, verdict, body)
        assert (stored.address, stored.headers["content-type"]) == ("192.0.2.1", "application/json")
        assert Unread.objects.filter(delivery=stored).exists() == (verdict == "verified")


def test_no_odd_body_fails_the_endpoint_or_holds_up_the_events_behind_it(door):
    konta, colombia = door.add_source(), door.add_source("mono", "mono")
    for source, ordinary in [(konta, PAID), (colombia, mono("account_credited", "tx_1", external_id="order-1"))]:
        sent = [*ODD_BODIES, wire.encode(ordinary)]
        assert door.run(*(door.signed(source, body) for body in sent)) == [200] * len(sent)
        assert sorted(map(bytes, source.deliveries.values_list("body", flat=True))) == sorted(sent)
    inbox.read_unread(timezone.now())
    assert not Unread.objects.exists() and not Delivery.objects.filter(reading=None).exists()
    assert Payment.objects.filter(external_id="order-1", state="settled").count() == 2


def test_odd_headers_are_kept_and_credentials_are_not(door):
    konta = door.add_source()
    credentials = ["Authorization", "Proxy-Authorization", "X-Forwarded-Authorization", "Cookie", "Set-Cookie"]
    odd = {"X-Nul": "a\0b", "X-Latin": "a\xe7\xff", "X-Twice": "1", "x-twice": "2", "X-Forwarded-For": "\0,,[:"}
    event_id = {"X-MinhaKonta-Event-Id": "\0" + "".join(map(str, range(5_000)))}
    for secret, status in [("other", 401), (wire.SECRET, 200)]:
        headers = odd | event_id | dict.fromkeys(credentials, "hunter2")
        assert door.send(konta, PAID, headers=headers, secret=secret) == status
        stored = latest().headers
        assert (stored["x-nul"], stored["x-latin"], stored["x-twice"]) == ("a\ufffdb", "a\xe7\xff", "1, 2")
        assert "hunter2" not in json.dumps(stored)
    inbox.read_unread(timezone.now())
    assert Event.objects.get().payment.state == "settled"


def test_unknown_sources_other_methods_and_unfinished_bodies_store_nothing(door, monkeypatch):
    konta, whole = door.add_source(), [part(b"{}", more=False)]
    signed = wire.signed_headers("minhakonta", b"{}")  # Which vouches for what came of each body cut short.
    for path in ("/webhooks/other", "/webhooks/", "/webhooks/KONTA", "/webhooks/konta/x", "/webhooks/\0"):
        assert door.run(door.request(path, signed, whole)) == [404]
    for method in ("GET", "HEAD", "PUT", "DELETE", "OPTIONS"):
        assert door.run(door.request(konta.path, signed, whole, method)) == [405]
    monkeypatch.setattr(bodies, "SECONDS", 0.05)
    assert door.run(
        door.request(konta.path, signed, [part(b"{}")]),
        door.request(konta.path, signed | {"Content-Length": "1048577"}, []),
        door.request(konta.path, signed, [part(b"x" * 2**20), part(b"x")]),
        door.request(konta.path, signed, [part(b"{}"), {"type": "http.disconnect"}]),
        door.request(konta.path, signed | {"Content-Length": "3"}, whole),
    ) == [408, 413, 413, 400, 400]
    assert not Delivery.objects.exists()


def test_stalled_senders_that_fill_the_memory_make_way_for_a_prompt_one(door, monkeypatch):
    konta = door.add_source()
    monkeypatch.setattr(bodies, "SHARED_BYTES", 100)
    body = b"y" * 60
    stalled = door.request(konta.path, {}, [part(b"x" * 60)])
    prompt = door.request(konta.path, wire.signed_headers("minhakonta", body), [part(body), part(b"", more=False)])
    assert door.run(stalled, prompt) == [503, 200]


def test_concurrent_deliveries_share_a_commit_and_a_poisoned_one_fails_alone(door, caplog):
    konta = door.add_source()
    assert door.run(*(door.signed(konta, b"%d" % number) for number in range(20))) == [200] * 20
    with connection.cursor() as cursor:
        cursor.execute("SELECT count(DISTINCT xmin::text) FROM ingest_delivery")
        assert cursor.fetchone() == (1,)
        cursor.execute("ALTER TABLE ingest_delivery ADD CONSTRAINT poison CHECK (body <> 'arsenic')")
        try:
            for secret, status in [(wire.SECRET, 200), ("other", 401)]:
                sent = [b"arsenic" if number in (3, 17) else b"{}" for number in range(20)]
                statuses = door.run(*(door.signed(konta, body, secret=secret) for body in sent))
                assert statuses == [503 if body == b"arsenic" else status for body in sent]
        finally:
            cursor.execute("ALTER TABLE ingest_delivery DROP CONSTRAINT poison")
    assert (Delivery.objects.count(), Unread.objects.count()) == (56, 38)
    assert konta.quarantines.get().deliveries == konta.tallies.get().deliveries == 18
    assert "CheckViolation" in caplog.text and b"arsenic".hex() not in caplog.text


def test_a_sender_that_hangs_up_costs_the_others_in_its_commit_nothing(door):
    konta = door.add_source()
    door.send(konta, b"first")

    async def hang_up():
        request = asyncio.ensure_future(door.signed(konta, b"gone"))
        await asyncio.sleep(0)
        return request.cancel()

    assert door.run(hang_up(), door.signed(konta, b"stays")) == [True, 200]
    assert Delivery.objects.filter(body=b"stays").exists()


def test_what_cannot_be_committed_is_answered_503_and_refusals_delay_nothing(door, monkeypatch):
    konta = door.add_source()
    monkeypatch.setattr(database, "SESSION", "SET lock_timeout = '200ms'")
    health = ("/healthz", {}, [], "GET")
    with psycopg.connect(**database._parameters()) as other:
        other.execute("LOCK ingest_quarantine")
        assert door.run(door.signed(konta, PAID, secret="other"), door.signed(konta, PAID)) == [503, 200]
        other.execute("LOCK ingest_delivery")
        assert door.run(door.signed(konta, PAID), door.request(*health)) == [503, 503]
    assert Delivery.objects.count() == 1
    assert door.run(door.signed(konta, PAID), door.request(*health)) == [200, 200]

    with connection.cursor() as cursor:  # As a restart of PostgreSQL does to idle connections.
        cursor.execute(
            "SELECT pg_terminate_backend(pid, 60000) FROM pg_stat_activity WHERE application_name = 'recibo endpoint'"
        )
    assert door.send(konta, PAID) == 200


def test_under_another_key_nothing_is_refused_as_a_mismatch(door, settings, caplog):
    konta = door.add_source()
    settings.SECRET_KEY = "another"
    assert door.run(door.signed(konta, PAID), door.request("/healthz", {}, [], "GET")) == [503, 503]
    assert "RECIBO_SECRET_KEY" in caplog.text and not Delivery.objects.exists()


def test_new_and_retired_secrets_and_new_sources_take_effect_within_two_seconds(door, monkeypatch):
    class Clock:
        now = time.monotonic()
        monotonic = staticmethod(lambda: Clock.now)

    monkeypatch.setattr(source_cache, "time", Clock)
    konta = door.add_source()
    assert door.send(konta, PAID, secret="new") == 401
    sources.add_secret(Actor.cli(), konta, "new")
    colombia = sources.add_source(Actor.cli(), "mono", "mono", wire.SECRET)
    Clock.now += 1.9
    assert [door.send(konta, PAID, secret="new"), door.send(konta, PAID), door.send(colombia, {})] == [200] * 3
    sources.retire_secret(Actor.cli(), konta.secrets.earliest("id"), timezone.now())
    Clock.now += 1.9
    assert [door.send(konta, PAID), door.send(konta, PAID, secret="new")] == [401, 200]


@pytest.mark.parametrize("proxy", ["10.0.0.0/8", ""])
def test_the_allow_list_believes_only_the_configured_proxy(door, settings, proxy):
    settings.RECIBO_TRUSTED_PROXIES = networks(proxy)
    konta = door.add_source()
    sources.configure(Actor.cli(), konta, "UTC", 7200, ["203.0.113.0/24"])
    for peer, forwarded, passes in [
        ("203.0.113.5", None, True),
        ("::ffff:203.0.113.5", None, True),
        ("198.51.100.1", "203.0.113.5", False),
        ("10.0.0.1", "203.0.113.5", bool(proxy)),
        ("10.0.0.1", "198.51.100.1, 203.0.113.5:4711, 10.0.0.2", bool(proxy)),
        ("10.0.0.1", "203.0.113.5, 198.51.100.1", False),
        ("10.0.0.1", "203.0.113.5, unknown", False),
    ]:
        status = door.send(konta, PAID, peer=peer, headers={"X-Forwarded-For": forwarded}, age=3600)
        assert (status, latest().verdict) == ((200, "verified") if passes else (401, "blocked"))
        assert (latest().address == "203.0.113.5") == passes
