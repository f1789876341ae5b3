from datetime import UTC, datetime

import pytest

from ingest.rules.failures import backoff, cause_of, retry_after


def test_backoff_grows_to_an_hour_and_jitter_takes_off_up_to_half():
    assert [backoff(used, 0) for used in (0, 1, 2, 4, 7, 1000)] == [2, 6, 18, 162, 3600, 3600]
    assert [backoff(used, 1) for used in (0, 1000)] == [1, 1800]


@pytest.mark.parametrize(
    ("header", "seconds"),
    [
        ("120", 120),
        ("9" * 5000, 86_400),
        ("Tue, 03 Nov 2026 12:01:30 GMT", 90),
        ("Tue Nov  3 12:01:30 2026", 90),
        ("Tue, 03 Nov 2026 11:00:00 GMT", 0),
        ("Tue, 03 Nov 99999999999 11:00:00 GMT", 0),
        ("-5", 0),
        ("soon", 0),
        ("", 0),
    ],
)
def test_retry_after(header, seconds):
    assert retry_after(header, datetime(2026, 11, 3, 12, tzinfo=UTC)) == seconds


@pytest.mark.parametrize(
    ("error", "cause"),
    [
        ("RuntimeError: wallet is down", "RuntimeError: wallet is down"),
        ("KeyError: 'amount'", "KeyError: 'amount'"),
        ("KeyError: 'order 17'", "KeyError: …"),
        ("Http404", "Http404"),
        ("ValueError: order-17 is short by -1,250.50\nand more", "ValueError: … is short by …"),
        ("LookupError: no wallet for Maria da Silva (m@example.com)", "LookupError: no wallet for … (…)"),
        ("OSError: [Errno 111] <Pool object at 0x7f3a> refused", "OSError: [Errno 111] <Pool object at …> refused"),
        ("ApiError: HTTP 503 from https://erp.example.com/orders/17", "ApiError: HTTP 503 from …"),
        ("Missing: 3f2b8c1e-aaaa-4bbb-8ccc-0123456789ab at 2026-11-03 12:00:01", "Missing: … at …"),
    ],
)
def test_a_cause_leaves_out_what_differs_between_events(error, cause):
    assert cause_of(error, {"payer": {"name": "Maria da Silva"}, "tags": ["wall"]}) == cause
