from datetime import UTC, datetime, timedelta
from random import Random

import pytest

from ingest.demo.simulator.histories import SITUATIONS, Teller
from ingest.demo.simulator.posts import Disorder, Fault, Post
from ingest.models.deliveries import Delivery
from ingest.models.events import Event
from ingest.models.payments import Payment
from ingest.providers import PROVIDERS
from ingest.providers.story import with_check_digits
from ingest.rules import signatures
from tests.harness.waiting import wait_for
from tests.histories import make_source, receive

NOW = datetime(2026, 11, 3, 15, tzinfo=UTC)
# What each situation adds up to: for each payment its state, then its dispute and flags.
OUTCOMES = {
    "payout_stuck_processing": ["processing"],
    "return_of_an_unseen_payout": ["returned incomplete"],
    "no_type": [],
    "payout_held": ["held"],
    "payout_stuck_in_queue": ["queued"],
    "payout_to_closed_account": ["failed"],
    "payout_at_second_attempt": ["failed", "settled"],
    "payout_returned": ["returned"],
    "payout_partly_returned": ["partially_returned"],
    "payout_in_conflict": ["conflict"],
    "payout_paid_twice": ["settled paid_twice"] * 2,
    "charge_unpaid": ["created"],
    "charge_expired": ["expired"],
    "dispute_open": ["settled open"],
    "dispute_won": ["settled won"],
    "dispute_lost": ["returned lost"],
    "refund_unconfirmed": ["settled open unconfirmed"],
    "transfer": ["settled"] * 2,
    "transfer_failed": ["failed"],
    "portal_test": [],
    "amount_in_reais": [],
    "unknown_type": [],
    "bank_transfer_rejected": ["failed"],
    "bank_transfer_reversed": ["failed reversed"],
    "link_failed": ["failed"],
    "card_purchase": ["settled"] * 2,
    "card_declined": ["failed"],
    "breb_transfer_failed": ["failed"],
    "breb_collection_expired": ["expired"],
}
EVERY = [(provider, situation) for provider, situations in SITUATIONS.items() for situation in situations]
each_situation = pytest.mark.parametrize(("provider", "situation"), EVERY, ids=[one.tell.__name__ for _, one in EVERY])


@each_situation
def test_each_situation_adds_up_to_what_its_name_says(db, provider, situation):
    source, name = make_source("demo", provider), situation.tell.__name__
    history = Teller(provider, 1, NOW).tell(situation, NOW)
    for message in history:
        receive(source, message.body, event_id=message.event_id)
    outcomes = [" ".join(filter(None, [one.state, one.dispute, *one.flags])) for one in Payment.objects.all()]
    assert sorted(outcomes) == OUTCOMES.get(name, ["settled"] * (len(history) - 2 if name == "batch" else 1))
    readable = Event.objects.exclude(type="")
    assert readable.exists() == (name != "no_type")
    assert readable.exclude(problem=None).exists() == (name == "amount_in_reais")
    assert readable.filter(known=False).exists() == (name == "unknown_type")


@each_situation
def test_nothing_happens_in_the_future(provider, situation):
    teller = Teller(provider, 2, NOW)
    assert max(message.at for _ in range(100) for message in teller.tell(situation, NOW)) <= NOW


def test_a_seed_repeats_its_histories_and_at_another_time_only_the_ids_differ():
    def told(seed, now):
        return [message.body for history in Teller("minhakonta", seed, now).past(30, 7, NOW) for message in history]

    def values(bodies, key):
        return [body[key] for body in bodies if key in body]

    first, later = told(1, NOW), told(1, NOW + timedelta(seconds=1))
    assert first == told(1, NOW) != told(2, NOW)
    assert values(first, "amount") == values(later, "amount")
    assert not set(values(first, "transaction_id")) & set(values(later, "transaction_id"))


@pytest.mark.parametrize(("document", "heaviest"), [("52998224725", 11), ("11222333000181", 9), ("12ABC34501DE35", 9)])
def test_documents_have_their_check_digits(document, heaviest):
    assert with_check_digits(document[:-2], heaviest) == document


@pytest.mark.parametrize("provider", SITUATIONS)
def test_every_fault_is_refused_and_no_good_post_is(provider):
    rules, [message, *_] = PROVIDERS[provider], Teller(provider, 1, NOW).draw(NOW)

    def verdict(fault):
        body, headers = Post(message, fault).signed(rules, "secret", 1_800_000_000)
        signature = rules.signature({name.lower(): value for name, value in headers.items()})
        return signatures.verify(signature, body, {1: "secret"}, 1_800_000_000, 300)[0]

    assert verdict(None) == "verified"
    assert set(map(verdict, Fault)) - {"unsigned"} == {"mismatch", "stale", "missing", "malformed"}


def test_disorder_repeats_and_reorders_and_loses_nothing():
    teller = Teller("mono", 1, NOW)
    histories = [teller.draw(NOW) for _ in range(30)]
    clean = [message.event_id for history in histories for message in history]

    def sent(*shares):
        return [post.message.event_id for post in Disorder(*shares).posts(histories, Random(1)) if not post.fault]

    assert sent(0, 0, 0) == sent(0, 0, 1) == clean
    assert sorted(sent(1, 0, 0)) == sorted(clean * 2)
    assert sent(0, 1, 0) != clean
    assert sorted(sent(0, 1, 0)) == sorted(clean)


def test_the_command_keeps_out_of_a_real_installation_unless_told(installation):
    installation.add_source("demo-pix")
    installation.start_web()
    words = ["simulate", "demo-pix", "--port", installation.port, "--count", 20, "--seed", 1, "--rate", 500]
    refused = installation.cli(*words, check=False)
    assert (refused.returncode, "--outside-demo" in refused.stderr, Delivery.objects.count()) == (2, True, 0)

    done = installation.cli(*words, "--outside-demo", "--bad-signatures", 0.3)
    good, bad = (
        Delivery.objects.filter(verdict="verified").count(),
        Delivery.objects.exclude(verdict="verified").count(),
    )
    assert good > bad > 0
    assert f"{good} deliveries acknowledged, {bad} refused" in done.stdout


def test_the_sender_retries_until_the_web_server_is_back(installation):
    installation.add_source("pix")
    installation.start_web()
    flags = ["--count", 30, "--seed", 1, "--rate", 20, "--duplicates", 0, "--bad-signatures", 0, "--outside-demo"]
    simulator = installation.spawn("simulate", "pix", "--port", installation.port, *flags)
    installation.wait_until(simulator, "a delivery", Delivery.objects.exists)
    installation.web.kill()
    installation.start_web()
    wait_for("the simulator to end", lambda: not simulator.running)
    teller = Teller("minhakonta", 1, NOW)
    assert simulator.process.returncode == 0
    assert Delivery.objects.values("body").distinct().count() == sum(len(teller.draw(NOW)) for _ in range(30))
