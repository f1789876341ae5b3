"""Each provider's API, against its stand-in, over every situation that the simulator knows."""

from datetime import timedelta

import pytest

from ingest.actions.lookups import sweeping, transport
from ingest.demo.simulator.histories import Teller
from ingest.models.lookups import Absence, ApiAccess
from ingest.providers import PROVIDERS
from ingest.rules import sweeping as sweeping_rules
from ingest.rules.facts import PAID
from ingest.rules.providers.call import Misbehaviour
from tests.asking import DAY, NOW, checked, look_up, receive, sweep
from tests.histories import make_source, rebuild

FIRST = DAY - timedelta(days=40)
APIS = [(name, "CREDENTIALS") for name, provider in PROVIDERS.items() if provider.api and not provider.isolated]
APIS.append(("mono", "BREB_CREDENTIALS"))
WITH_TOKENS = [("apipix", "CREDENTIALS"), ("mono", "BREB_CREDENTIALS")]
FAULTY = ("return_of_an_unseen_payout", "amount_in_reais")
TROUBLES = {
    Misbehaviour.UNAUTHORIZED: "unauthorized",
    Misbehaviour.FORBIDDEN: "forbidden",
    Misbehaviour.LIMITED: "limited",
    Misbehaviour.LIMITED_WITH_RETRY_AFTER: "limited",
    Misbehaviour.FAILING: "failing",
    Misbehaviour.HTML: "not_json",
    Misbehaviour.REDIRECT: "status",
    Misbehaviour.TOO_LARGE: "too_large",
}
PAGING_TROUBLES = {
    Misbehaviour.EMPTY_PAGE: "empty_page",
    Misbehaviour.REPEATED_PAGE: "repeated",
    Misbehaviour.SHIFTING: "shifting",
    Misbehaviour.ENDLESS: "endless",
}


@pytest.fixture(autouse=True)
def one_list(monkeypatch):
    monkeypatch.setattr(sweeping, "DAYS_AT_ONCE", 60)


def every_situation(name):
    teller = Teller(name, 1, NOW)
    sound = [one for one in teller.situations if one.tell.__name__ not in FAULTY]
    return [message.body for one in sound for message in teller.tell(one, NOW - timedelta(days=7))]


def usual(name, credentials, count):
    teller = Teller(name, 1, NOW)
    wanted = "breb_transfer" if credentials == "BREB_CREDENTIALS" else teller.situations[0].tell.__name__
    situation = next(one for one in teller.situations if one.tell.__name__ == wanted)
    return [message.body for _ in range(count) for message in teller.tell(situation, NOW - timedelta(days=7))]


def books(source):
    return sorted(map(str, source.payments.values_list("kind", "state", "external_id", "amount", "fee", "net")))


@pytest.mark.slow
@pytest.mark.parametrize(("name", "credentials"), APIS)
def test_a_row_is_the_same_money_as_its_webhooks_whichever_comes_first(connect, name, credentials):
    bodies = every_situation(name)
    early, late = make_source("early", name), make_source("late", name)
    connect(early, bodies, credentials)
    receive(early, *bodies)
    done = sweep(early, FIRST, DAY)
    assert (done.trouble, done.missed, done.absent, done.unclear) == (None, 0, 0, 0)
    assert done.listed and len(checked(early, FIRST, DAY)) == 41
    assert not early.deliveries.filter(origin="lookup").exists()

    connect(late, bodies, credentials)
    assert sweep(late, FIRST, DAY).missed == late.payments.count() > 0
    stored = late.deliveries.count()
    assert (sweep(late, FIRST, DAY).missed, late.deliveries.count()) == (0, stored)
    receive(late, *bodies)
    assert books(late) == books(early)
    settled = list(late.changes.filter(type="payment.settled").values_list("payment", flat=True))
    assert len(settled) == len(set(settled))
    changes = late.changes.count()
    rebuild(late)
    assert (books(late), late.changes.count()) == (books(early), changes)


@pytest.mark.parametrize(("name", "credentials"), APIS)
def test_a_payment_is_found_by_its_ids_and_missed_when_the_provider_lacks_it(connect, name, credentials):
    bodies, source, other = usual(name, credentials, 1), make_source("one", name), make_source("other", name)
    api = connect(source, bodies, credentials)
    receive(source, *bodies)
    payment = source.payments.get(state__in=PAID)
    known = look_up(source, payment)
    assert (known.answer, known.state, known.found) == ("known", "settled", [payment.pk])

    connect(other, bodies, credentials)
    by = "external_id" if payment.direction in source.rules.api.referenced else "end_to_end_id"
    assert look_up(other, **{by: "unknown0001"}).answer == "unknown"
    assert look_up(other, **{by: getattr(payment, by)}).answer == "news"
    assert other.payments.get().net == payment.net

    api.book.clear()
    assert sweep(source, DAY - timedelta(days=1), DAY).absent == 1
    assert Absence.objects.get().payment == payment
    api.record(bodies)
    assert look_up(source, payment).answer == "known" and not Absence.objects.exists()


def assert_each_checks_nothing(source, api, troubles):
    for hours, (how, trouble) in enumerate(troubles.items()):
        api.misbehave(how)
        done = sweep(source, now=NOW + timedelta(hours=2 * hours))
        assert done.trouble == trouble or (how, done.trouble) == ("empty_page", "shifting")
        assert ApiAccess.objects.get().trouble == done.trouble and not checked(source)
    api.misbehave(None)
    done = sweep(source, now=NOW + timedelta(days=1))
    assert (done.trouble, checked(source), ApiAccess.objects.get().trouble) == (None, [DAY], None)
    return done


@pytest.mark.parametrize("name", ["minhakonta", "apipix"])  # The other providers' answers pass through the same code.
def test_no_bad_answer_checks_a_day(connect, monkeypatch, name):
    monkeypatch.setattr(transport, "MOST_MEGABYTES", 1)
    source = make_source("one", name)
    assert_each_checks_nothing(source, connect(source), TROUBLES)


@pytest.mark.slow
@pytest.mark.parametrize(("name", "credentials"), APIS[:-1])
def test_no_bad_paging_checks_a_day(connect, monkeypatch, settings, name, credentials):
    settings.RECIBO_SWEEP_PAGES = 2
    monkeypatch.setattr(sweeping_rules, "SHORTER_BY", (0, 1))
    monkeypatch.setattr(type(PROVIDERS[name].api), "page_size", 11)
    source = make_source("one", name)
    api = connect(source, usual(name, credentials, 15), credentials)
    assert assert_each_checks_nothing(source, api, PAGING_TROUBLES).listed == 15


@pytest.mark.parametrize(("name", "credentials"), WITH_TOKENS)
def test_a_token_is_kept_and_renewed_once_when_it_expires(connect, name, credentials):
    api = connect(source := make_source("one", name), (), credentials)

    def calls(**later):
        before, lookup = api.calls, look_up(source, end_to_end_id="E1", now=NOW + timedelta(**later))
        return api.calls - before, lookup.trouble

    assert [calls(), calls(minutes=1)] == [(2, None), (1, None)]
    api.misbehave(Misbehaviour.EXPIRED_TOKEN, times=1)
    assert calls(minutes=2) == (3, None)
    assert calls(hours=2) == (2, None)
    api.misbehave(Misbehaviour.EXPIRED_TOKEN)
    assert calls(hours=2, minutes=1) == (3, "unauthorized")


def test_a_payout_that_a_list_names_only_by_an_id_that_we_lack_counts_once(connect):
    source = make_source("one", "woovi")
    body = next(body for body in every_situation("woovi") if body.get("event") == "OPENPIX:MOVEMENT_CONFIRMED")
    connect(source, [body])
    receive(source, {"event": body["event"], "payment": body["payment"]}, at=NOW - timedelta(days=7))
    assert sweep(source, DAY - timedelta(days=1), DAY).missed == 0
    assert source.changes.filter(type="payment.settled").count() == source.payments.count() == 1


@pytest.mark.parametrize("name", ["apipix", "asaas", "wompi"])
def test_a_payout_that_cannot_be_asked_about_is_not_called_unknown(connect, name):
    api = connect(source := make_source("one", name))
    assert (look_up(source, external_id="payout1", direction="out").answer, api.calls) == ("unaskable", 0)
