import pytest
from recibo_razorpay import Razorpay

from ingest.testing import check_provider, play, samples


def test_it_passes_the_kit():
    check_provider(Razorpay())


@pytest.mark.parametrize(
    ("history", "state", "percent_kept"),
    [
        ("captured", "settled", 98),
        ("failed_and_then_captured", "settled", 98),
        ("half_refunded", "partially_returned", 48),
        ("never_captured", "cancelled", 0),
    ],
)
def test_each_sample_is_one_payment(history, state, percent_kept):
    [payment] = play("razorpay", samples("razorpay")[history]).payments
    assert (payment.state, payment.net) == (state, payment.amount * percent_kept / 100)
