"""The provider's API, as people and the commands use it."""

import io
import socket

import pytest
from django.core.management import call_command
from django.db import connection
from django.urls import reverse

from ingest.actions import closing, secret_key
from ingest.actions.errors import ActionError
from ingest.actions.lookups import asking, sweeping
from ingest.demo.standin import StandIn
from ingest.models.audit import AuditEntry
from ingest.models.lookups import ApiAccess, Lookup, Sweep
from ingest.rules.providers.call import Misbehaviour
from tests.asking import DAY, NOW, finish, payout, receive, sweep
from tests.histories import make_source
from tests.ledgers import reconcile

SECRET = "sk_of_the_stand_in"


@pytest.fixture
def source(clock):
    clock.now = NOW
    return clock.source


def text(response):
    return response.content.decode()


def test_credentials_are_tested_stored_encrypted_and_never_shown(admin, connect, source):
    with StandIn("minhakonta") as api:
        given = {"url": api.url, "client_id": "cli_stand_in", "client_secret": SECRET}
        wrong = admin.post(f"/sources/{source.pk}/api/", given | {"client_secret": "other"}, follow=True)
        assert "refused the credentials (HTTP 401)" in text(wrong)
        right = admin.post(f"/sources/{source.pk}/api/", given, follow=True)
    assert "The test passed" in text(right) and "refused" not in text(right).partition('id="api"')[2][:900]
    refused = admin.post(f"/sources/{source.pk}/api/", given | {"url": "api"})
    with connection.cursor() as cursor:
        cursor.execute("SELECT row_to_json(one)::text FROM ingest_apiaccess one")
        stored = cursor.fetchone()[0]
    assert SECRET not in text(right) + text(refused) + stored + str(list(AuditEntry.objects.values()))
    secret_key.adopt(None, NOW)
    assert not ApiAccess.objects.exists()


@pytest.mark.parametrize(
    ("given", "cause"),
    [
        ({"url": "http://user:pw@127.0.0.1:{port}"}, "no password or query"),
        ({"url": "http://127.0.0.1:{port}?key=1"}, "no password or query"),
        ({"client_secret": "sécret"}, "an accent"),
        ({"client_secret": "a\r\nX-Other: b"}, "invisible"),
        ({"certificate": "-----BEGIN CERTIFICATE-----"}, "must be PEM"),
        ({"token_url": "file:///token"}, "whole URL"),
    ],
)
def test_unusable_credentials_are_refused_before_any_call(admin, connect, given, cause):
    source = make_source(provider="apipix")
    with StandIn("apipix") as api:
        form = {"url": api.url, **api.module.CREDENTIALS} | given
        form["url"] = form["url"].format(port=api.server_port)
        assert cause in text(admin.post(f"/sources/{source.pk}/api/", form))
    assert (api.calls, ApiAccess.objects.count()) == (0, 0)


def test_a_private_address_is_refused_when_entered_and_at_each_call(admin, connect, source, settings):
    api = connect(source)
    settings.RECIBO_FORWARD_NETWORKS = []
    form = {"url": api.url, **api.module.CREDENTIALS}
    assert "not a public address" in text(admin.post(f"/sources/{source.pk}/api/", form))
    assert (sweep(source).trouble, api.calls) == ("address", 0)


def test_credentials_never_go_to_a_public_address_unencrypted(admin, source, monkeypatch):
    monkeypatch.setattr("ingest.actions.lookups.transport.addresses_of", lambda url: ["203.0.113.9"])
    monkeypatch.setattr(socket, "create_connection", None)
    form = {"url": "http://api.example.com", "client_id": "a", "client_secret": "b"}
    assert "Use https://" in text(admin.post(f"/sources/{source.pk}/api/", form))


def test_support_asks_from_an_empty_search_and_from_a_payment(support, connect, source):
    assert "Ask the provider" not in text(support.post("/search/", {"q": "order-1"}, follow=True))
    connect(source, [payout(1)])
    for personal in ("Maria Silva", "529.982.247-25"):
        assert "Ask the provider" not in text(support.post("/search/", {"q": personal}, follow=True))
    page = support.post("/search/", {"q": "order-1"}, follow=True)
    assert 'name="external_id" value="order-1"' in text(page)
    for _ in range(2):
        support.post(f"/sources/{source.pk}/ask/", {"external_id": "order-1", "transaction_id": "order-1"})
    lookup = Lookup.objects.get()
    assert "Asking Minha Konta…" in text(support.get(f"/lookups/{lookup.pk}/"))
    finish(lookup, asking.step)
    payment, answer = source.payments.get(), text(support.get(f"/lookups/{lookup.pk}/"))
    assert "Minha Konta says: Settled. That was news" in answer and f"/payments/{payment.pk}/" in answer

    support.post(f"/sources/{source.pk}/ask/", {"payment": payment.pk})
    finish(payment.lookups.get(), asking.step)
    assert "That adds nothing" in text(support.get(f"/payments/{payment.pk}/"))
    assert support.post(f"/sources/{make_source('other').pk}/ask/", {"payment": payment.pk}).status_code == 404


@pytest.mark.parametrize(
    ("provider", "limit"),
    [("asaas", "cannot find payouts"), ("apipix", "last 30 days"), ("mono", "do not cover: instant payments")],
)
def test_unknown_says_where_the_api_did_not_look(support, connect, clock, provider, limit):
    connect(source := clock.add_source(provider, provider))
    support.post(f"/sources/{source.pk}/ask/", {"external_id": "order1"})
    lookup = finish(Lookup.objects.get(), asking.step)
    assert limit in text(support.get(f"/lookups/{lookup.pk}/"))


def test_a_ledger_row_that_did_not_match_can_be_asked_about(finance, connect, source):
    connect(source)
    line = reconcile("date,external_id,amount\n2026-11-03,order-1,5\n", source, save=True).lines.get()
    assert 'name="external_id" value="order-1"' in text(finance.get(reverse("reconciliation-line", args=[line.pk])))


def test_finance_sweeps_and_sees_each_day_on_the_statement_and_at_closing(finance, connect, source):
    connect(source, [payout(1), payout(2)])
    receive(source, payout(2), payout(3))
    page = finance.post(f"/sources/{source.pk}/sweep/", {"since": DAY, "until": DAY}, follow=True)
    assert "Days done: 0 of 1" in text(page) and "0 of 1 day checked" in text(page)
    finish(Sweep.objects.get(), sweeping.step)
    for path in (
        "/statement/?since=2026-11-01&until=2026-11-03",
        "/statement/closings/new/?source=pix&through=2026-11-03",
    ):
        page = text(finance.get(path))
        assert "1 of 3 days checked against Minha Konta. 1 payment was missing" in page
        assert "1 payment of ours is unknown" in page and "list: returns, disputes." in page
    assert "does not confirm" in text(finance.get(f"/payments/{source.payments.get(external_id='order-3').pk}/"))
    assert closing.review(source, DAY, NOW).loose_ends.items() >= {"unchecked": 2, "absent": 1}.items()


def test_the_commands_finish_with_no_worker_and_fail_with_the_cause(connect, tmp_path):
    def run(*words):
        call_command(*words, stdout=(out := io.StringIO()))
        return out.getvalue()

    make_source()
    with pytest.raises(ActionError, match="no API credentials"):
        run("lookup", "pix", "--external-id", "order-1")
    (file := tmp_path / "api").write_text(f"\ufeffcli_stand_in:{SECRET}\r\n")
    with StandIn("minhakonta") as api:
        api.record([payout(1), payout(2)])
        run("source", "set-api", "pix", "--url", f"{api.url}/", "--credentials-file", str(file), "--test")
        assert "payout, settled, BRL 100.00" in run("lookup", "pix", "--external-id", "order-1")
        assert "does not know" in run("lookup", "pix", "--end-to-end-id", "E1")
        days = ("--from", str(DAY), "--to", str(DAY))
        assert "listed 2 payments. 1 payment was missing" in run("sweep", "pix", *days)
        api.misbehave(Misbehaviour.FORBIDDEN)
        with pytest.raises(ActionError, match="HTTP 403"):
            run("sweep", "pix", *days)
