from datetime import UTC, datetime, timedelta

import pytest

from ingest.demo.simulator.histories import Teller
from ingest.demo.simulator.posts import Fault, Post
from ingest.providers import PROVIDERS, situations
from ingest.rules.providers.story import with_check_digits
from ingest.rules.sending import verdict_on

NOW = datetime(2026, 11, 3, 15, tzinfo=UTC)
EVERY = [(provider, situation) for provider in PROVIDERS for situation in situations(provider)]
each_situation = pytest.mark.parametrize(("provider", "situation"), EVERY, ids=[one.tell.__name__ for _, one in EVERY])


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


@pytest.mark.parametrize("provider", PROVIDERS)
def test_every_fault_is_refused_and_no_good_post_is(provider):
    rules, [message, *_] = PROVIDERS[provider], Teller(provider, 1, NOW).draw(NOW)

    secret = rules.secret_prefix + "ab" * 24

    def verdict(fault):
        body, headers = Post(message, fault).signed(rules, secret, 1_800_000_000)
        return verdict_on(rules, body, headers, secret, 1_800_000_000)

    assert verdict(None) == "verified"
    assert "verified" not in map(verdict, Fault)
    if provider == "minhakonta":
        assert set(map(verdict, Fault)) == {"mismatch", "stale", "missing", "malformed", "unsigned"}
