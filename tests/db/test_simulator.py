from datetime import UTC, datetime

import pytest

from ingest.demo.simulator.histories import Teller
from ingest.models.events import Event
from ingest.models.payments import Payment
from ingest.providers import PROVIDERS, encode, situations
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
    "registration_test": [],
    "several_in_one_body": ["settled"] * 3,
    "static_code_paid_twice": ["settled"] * 2,
    "refunded_in_two_parts": ["partially_returned"],
    "dispute_refunded": ["returned lost"],
    "pix_not_sent": ["failed"],
    "sent_pix_returned": ["returned"],
    "boleto_not_yet_credited": ["processing clearing"],
    "refund_announced_twice": ["partially_returned"],
    "payout_failed": ["failed"],
    "payout_removed": ["cancelled"],
    "card_confirmed": ["processing clearing"],
    "card_refunded_before_its_credit": ["returned"],
    "paid_in_cash": ["cancelled"],
    "charge_deleted": ["cancelled"],
    "two_equal_refunds": ["partially_returned"],
    "chargeback_won": ["settled won"],
    "chargeback_lost": ["returned lost"],
    "declined": ["failed"],
    "approved_at_second_try": ["failed", "settled"],
    "voided": ["failed reversed"],
    "payout_batch": ["settled"] * 2,
    "token_approved": [],
    "invoice_issued": [],
}
EVERY = [(provider, situation) for provider in PROVIDERS for situation in situations(provider)]
NAMES = [f"{provider}-{situation.tell.__name__}" for provider, situation in EVERY]
each_situation = pytest.mark.parametrize(("provider", "situation"), EVERY, ids=NAMES)


@each_situation
def test_each_situation_adds_up_to_what_its_name_says(db, provider, situation):
    source, name = make_source("demo", provider), situation.tell.__name__
    history = Teller(provider, 1, NOW).tell(situation, NOW)
    for message in history:
        receive(source, encode(message.body), event_id=message.event_id)
    outcomes = [" ".join(filter(None, [one.state, one.dispute, *one.flags])) for one in Payment.objects.all()]
    assert sorted(outcomes) == OUTCOMES.get(name, ["settled"] * (len(history) - 2 if name == "batch" else 1))
    readable = Event.objects.exclude(type="")
    assert readable.exists() == (name != "no_type")
    assert readable.exclude(problem=None).exists() == (name == "amount_in_reais")
    assert readable.filter(known=False).exists() == (name == "unknown_type")
