"""Each provider's samples on the pages, in search, reconciliation and a rebuild, and back from the quarantine."""

from datetime import timedelta
from itertools import permutations

import pytest
from django.core.management import call_command
from django.db import transaction
from django.utils import timezone

from ingest.actions import books, inbox, overrides, recovery, sources
from ingest.actions.attention.health import Condition, health_of
from ingest.actions.audit import Actor
from ingest.actions.search import find
from ingest.models.payments import Payment
from ingest.providers import encode
from ingest.rules import sending
from ingest.testing import play, samples
from tests.db.dashboard.reader import words
from tests.db.dashboard.routes import client_of
from tests.histories import make_source, rebuild, receive
from tests.ledgers import outcomes, reconcile
from tests.unit.providers import test_asaas as asaas
from tests.unit.providers import test_woovi as woovi
from tests.unit.providers.playing import summary

SECRET = "whsec_" + "0123456789abcdef" * 2
WITH_PAYMENTS = ["apipix", "woovi", "asaas", "wompi"]

pytestmark = pytest.mark.django_db


def bodies_of(provider):
    return [encode(body) for history in samples(provider).values() for body in history]


def summaries(source):
    return sorted(map(summary, source.payments.all()))


@pytest.mark.slow
@pytest.mark.parametrize("provider", WITH_PAYMENTS)
def test_its_samples_work_everywhere(provider):
    source, bodies, support = make_source("any", provider), bodies_of(provider), client_of("support")
    receive(source, *reversed(bodies), batch=5)
    played = sorted(map(summary, play(provider, bodies).payments))
    assert summaries(source) == played

    personal = {text for event in source.events.all() for text in event.facts.documents} | {"@example.com"}
    pages = [f"/events/{event.pk}/" for event in source.events.order_by("type").distinct("type")]
    pages += [f"/payments/{one.pk}/" for one in source.payments.distinct("direction", "state", "dispute", "flags")]
    for page in pages:
        answer = support.get(page)
        assert answer.status_code == 200 and not [text for text in personal if text in answer.text], page

    event = source.events.filter(stored_facts__has_key="documents").earliest("id")
    for text in (event.payment.external_id, *event.facts.ids.values(), *event.facts.documents, *event.facts.names):
        assert event.payment in Payment.objects.filter(find(text).where), text

    moved = source.changes.exclude(amount=0).exclude(external_id=None)
    rows = "".join(f"{change.day},{change.external_id},{change.amount:.2f}\n" for change in moved)
    lines = outcomes(reconcile(f"date,external_id,amount\n{rows}", source))
    assert lines and not {name: outcome for name, outcome in lines.items() if outcome != "matched"}

    posted = source.changes.count()
    rebuild(source)
    assert (summaries(source), source.changes.count(), books.disagreements()) == (played, posted, [])
    assert overrides.preview(source, {}, None).changes == []
    source.scale, net = source.rules.scale + 1, sum(one.net for one in source.payments.all())
    source.save()
    rebuild(source)
    assert (sum(one.net for one in source.payments.all()) * 10, books.disagreements()) == (net, [])


@pytest.mark.parametrize("provider", [*WITH_PAYMENTS, "standard-webhooks"])
def test_a_refusal_is_explained_and_recovered_with_its_secret(provider):
    source, now = sources.add_source(Actor.cli(), "any", provider, "whsec_" + "abcd" * 8), timezone.now()
    body, sent = sending.signed(source.rules, bodies_of(provider)[0], SECRET, int(now.timestamp()), "id-1")
    headers, query = sending.apart(sent)
    kept = source.verifier().keep({name.lower(): value for name, value in headers.items()}, query)
    verdict, _ = source.verifier().verify(kept, body, None, now.timestamp())
    refused = source.deliveries.create(received_at=now, verdict=verdict, headers=kept, body=body)
    page = client_of("admin").get(f"/deliveries/{refused.pk}/")
    assert "Mismatch" in words(page) and SECRET not in page.text + str(kept)

    sources.add_secret(Actor.cli(), source, SECRET)
    started = recovery.start(Actor.cli(), source, now)
    while recovery.step(started, now):
        pass
    inbox.read_unread(now)
    assert source.events.get().problem is None


def test_a_source_that_only_a_certificate_verifies_is_not_silent():
    source = make_source("any", "apipix", options={"subject": "CN=bank"})
    later = source.created_at + timedelta(days=2)
    assert health_of([source], later)[0].condition == Condition.SILENT
    receive(source, bodies_of("apipix")[0], at=later)
    [health] = health_of([source], later)
    assert (health.condition, health.verified_at) == (Condition.HEALTHY, later)


def test_a_certificate_that_came_before_its_subject_was_set_is_shown_and_recovered():
    source, now = sources.add_source(Actor.cli(), "bank", "apipix", SECRET), timezone.now()
    for subject in ("CN=pix.bank.example,O=Bank,C=BR", "CN=customer,O=Bank"):
        kept, body = source.verifier().keep({}, "", subject), bodies_of("apipix")[0]
        verdict, _ = source.verifier().verify(kept, body, None, now.timestamp())
        refused = source.deliveries.create(received_at=now, verdict=verdict, headers=kept, body=body)
        page = words(client_of("admin").get(f"/deliveries/{refused.pk}/"))
        assert subject in page and "the source does not name that subject" in page

    call_command("source", "set", "bank", "--option", "subject=CN=pix.bank.example,O=Bank")
    call_command("reverify", "bank")
    assert list(source.deliveries.order_by("id").values_list("verdict", flat=True)) == ["verified", "mismatch"]


def test_a_return_that_names_only_its_charge_finds_its_pix_in_any_order():
    source, second = make_source("any", "woovi"), woovi.PAID | {"pix": woovi.PIX | {"endToEndId": "E3"}}
    for history in ([woovi.CREATED, woovi.PAID, woovi.OLD_REFUND], [woovi.PAID, second, woovi.OLD_REFUND]):
        for order in permutations(history):
            with transaction.atomic():
                receive(source, *order, batch=1)
                assert summaries(source) == sorted(map(summary, play("woovi", history).payments))
                assert books.disagreements() == []
                transaction.set_rollback(True)


@pytest.mark.parametrize(
    ("provider", "history", "said"),
    [
        ("asaas", [asaas.CONFIRMED], "the money is not yet available"),
        ("asaas", [asaas.event("RECEIVED", 2, status="RECEIVED_IN_CASH")], "No money reached the provider"),
        ("asaas", [asaas.RECEIVED, asaas.chargeback()[0]], "Disputed by the payer (chargeback)"),
        ("woovi", [woovi.PAID | {"account": {"environment": "TESTING"}}], "This is a test: no real money moved"),
    ],
)
def test_the_page_says_where_the_money_is(provider, history, said):
    source = make_source("any", provider)
    receive(source, *map(encode, history))
    assert said in words(client_of("support").get(f"/payments/{source.payments.get().pk}/"))
