"""What a payment's page says first, what it offers to tell the customer, and the path that it draws."""

from datetime import UTC, datetime, timedelta

import pytest
from django.utils import timezone

from dashboard.payments.text.drawing import draw
from dashboard.payments.text.reply import reply
from dashboard.payments.text.trace import Trace
from dashboard.payments.text.verdict import findings
from ingest.models.runs import Run
from tests.db.dashboard.routes import token_client_of
from tests.histories import make_source, mono, pix, receive
from tests.runs import FAILURE, make_handler, work

pytestmark = pytest.mark.django_db

START = datetime(2026, 11, 3, 15, tzinfo=UTC)
PROCESSING, HELD, CONFIRMED = (pix(f"pix.payout.{step}") for step in ("processing", "held", "confirmed"))
CLOSED = pix("pix.payout.failed", reason_code="AC07")
PAID = pix("pix.charge.paid")
DISPUTED = pix("pix.infraction.created", defense_deadline="2026-11-05T12:00:00Z")
CHARGE = {"event_type": "pix.charge.created", "tx_id": "c1", "external_id": "order-1", "amount": 1_000_000}


@pytest.fixture(autouse=True)
def reader_in_utc():
    with timezone.override(UTC):
        yield


def back(amount):
    return pix("pix.payout.returned", amount=amount, return_e2e_id="D1")


def again(type):
    return pix(type, 2, external_id="order-1")


def resolved(result):
    return pix("pix.infraction.resolved", analysis_result=result)


def trace_of(*bodies, provider="minhakonta", later=timedelta(minutes=42)):
    """The first body's payment. The bodies come a minute apart, and it is looked at `later` than the last."""
    source = make_source(provider=provider)
    times = [START + timedelta(minutes=minute) for minute in range(len(bodies))]
    [first, *_] = [receive(source, body, at=at)[0] for body, at in zip(bodies, times, strict=True)]
    first.refresh_from_db()
    return Trace(first.payment, times[-1] + later)


def said(trace):
    return " ".join(f"{finding.headline} {finding.advice}" for finding in findings(trace))


@pytest.mark.parametrize(
    ("bodies", "verdict", "advice", "answer"),
    [
        ([PROCESSING, HELD], "Held for review for 42 min. Do not resend.", "could pay twice", "routine review"),
        (
            [pix("pix.payout.queued")],
            "Queued for 42 min. Do not resend.",
            "nothing has been debited",
            "being processed",
        ),
        ([PROCESSING], "On its way for 42 min. Do not resend.", "ask the provider", "being processed"),
        (
            [CONFIRMED],
            "Paid: R$100.00 was sent on Nov 3, 2026 15:00:00 UTC.",
            "Do not send it again",
            "We sent your payment of R$100.00 on Nov 3, 2026 12:00:00 UTC-3",
        ),
        (
            [CLOSED],
            "Rejected because the account is closed (AC07).",
            "correct details",
            "because the account is closed",
        ),
        ([pix("pix.payout.failed", reason_code="ZZ 9%")], "Rejected. The provider says: “ZZ 9%”.", "Ask", "completed."),
        ([pix("pix.payout.failed")], "Failed, with no reason given.", "No money moved", "could not be completed."),
        ([CONFIRMED, back(300_000)], "R$30.00 of R$100.00 came back.", "in our account again", "R$30.00 of it was"),
        ([CONFIRMED, back(1_000_000)], "All R$100.00 came back.", "Check with", "all of it was returned to us"),
        ([back(300_000)], "R$30.00 came back.", "settlement never came", "R$30.00 of this payment was returned to us"),
        ([PROCESSING, back(1_000_000)], "R$100.00 came back.", "settlement never came", "R$100.00 of this payment was"),
        (
            [pix("pix.payout.failed", failure_reason="Conta encerrada", reason_code="AC07")],
            "Rejected because the account is closed (AC07: Conta encerrada).",
            "correct details",
            "because the account is closed",
        ),
        ([CONFIRMED, CLOSED], "Outcome unknown. Do not resend", "both that it settled and", "We are confirming"),
        (
            [CLOSED, again("pix.payout.confirmed")],
            "Rejected",
            "was paid. Do not try again.",
            "Another attempt was paid",
        ),
        ([CLOSED, again("pix.payout.held")], "Rejected", "no outcome yet. Do not try again.", "is under way"),
        (
            [HELD, again("pix.payout.confirmed")],
            "Held",
            "was paid. Do not try again.",
            "again. Another attempt was paid",
        ),
        (
            [CONFIRMED, back(1_000_000), again("pix.payout.confirmed")],
            "All",
            "was paid. Do not try again.",
            "returned to us. Another attempt was paid",
        ),
        ([CONFIRMED, again("pix.payout.confirmed")], "Paid twice", "Compare the attempts", "We sent"),
        ([CHARGE], "Waiting to be paid for 42 min.", "No payment has been reported", "send us the receipt"),
        ([CHARGE, again("pix.charge.paid")], "Waiting", "was paid. Do not try again.", "Please do not pay again"),
        ([CHARGE, CHARGE | {"event_type": "pix.charge.expired"}], "Expired unpaid", "a new request", "expired before"),
        ([PAID], "Paid: R$100.00 was received", "confirmed it", "Your bank can find it by this id: E04838403"),
        (
            [PAID, DISPUTED, pix("pix.refund.requested", amount=400_000)],
            "Disputed by the payer (MED): R$40.00 is blocked.",
            "defence by Nov 5, 2026 12:00:00 UTC",
            "being reviewed",
        ),
        (
            [PAID, pix("pix.infraction.created")],
            "Disputed",
            "Nov 5, 2026 15:01:00 UTC, which is our estimate",
            "reviewed",
        ),
        ([PAID, DISPUTED, pix("pix.infraction.defense_submitted")], "Disputed", "Our defence is in", "reviewed"),
        ([PAID, DISPUTED, resolved("DISAGREED")], "Paid:", "and we won", "We received"),
        ([PAID, DISPUTED, resolved("AGREED")], "The dispute was lost.", "No refund has been reported", "We received"),
        (
            [PAID, pix("pix.refund.completed", status="settled")],
            "All R$100.00 went back",
            "and we lost",
            "returned to you",
        ),
        (
            [PAID, pix("pix.refund.completed", status="completed")],
            "Disputed",
            "A refund may have been made",
            "reviewed",
        ),
    ],
)
def test_the_verdict_its_advice_and_the_reply(bodies, verdict, advice, answer):
    trace = trace_of(*bodies)
    assert findings(trace)[0].headline.startswith(verdict)
    assert advice in said(trace)
    assert answer in reply(trace)


def test_what_is_overdue_says_so():
    assert "its answer is overdue" in said(trace_of(pix("pix.payout.queued"), later=timedelta(hours=3)))


def test_a_deadline_that_has_passed_says_so():
    assert "The deadline for a defence passed" in said(trace_of(PAID, DISPUTED, later=timedelta(days=3)))


def test_a_reversal_says_that_the_provider_changed_its_answer():
    trace = trace_of(mono("bank_transfer_approved"), mono("bank_transfer_rejected", minute=5), provider="mono")
    assert "The provider changed its answer" in said(trace)
    assert "No money moved" not in said(trace) and "was then reversed" in reply(trace)
    assert [(step.state, step.visit) for step in trace.path] == [("settled", "overruled"), ("failed", "current")]


def test_another_sources_order_of_the_same_name_is_no_attempt():
    trace = trace_of(CLOSED)
    receive(make_source("other"), pix("pix.payout.confirmed", amount=5))
    assert "Another attempt" not in said(trace) + reply(trace)


def test_our_own_handlers_trouble_comes_first_and_is_kept_from_the_customer():
    make_handler("credit-wallet")
    payment = trace_of(PAID).payment
    work(FAILURE)
    trace = Trace(payment, START)
    first = findings(trace)[0]
    assert (first.headline, first.link) == ("Paid, but our own handler failed.", f"/runs/{Run.objects.get().pk}/")
    assert "credit-wallet" in first.advice and "handler" not in reply(trace)
    Run.objects.update(handled_at=START)
    assert "handler" not in said(Trace(payment, START))


def test_a_failed_handler_of_changes_is_mentioned():
    make_handler("wallet", ["payment.*"], subject="changes")
    payment = trace_of(PAID).payment
    work(FAILURE)
    assert "wallet gave up" in findings(Trace(payment, START))[0].advice


def test_a_handler_that_is_retrying_is_mentioned():
    make_handler(retries=3)
    payment = trace_of(PAID).payment
    work(FAILURE)
    assert findings(Trace(payment, START))[0].headline == "Paid, but our own handler is still trying."


@pytest.mark.parametrize("code", ["FRAD", "AM04"])
def test_the_customer_is_told_nothing_of_suspicion_or_funds(code):
    assert reply(trace_of(pix("pix.payout.failed", reason_code=code))) == "This payment could not be completed."


def test_the_path_gives_the_time_in_each_step():
    steps = [(step.state, step.visit, step.stayed) for step in trace_of(PROCESSING, HELD).path]
    assert steps == [
        ("queued", "not_taken", None),
        ("processing", "passed", timedelta(minutes=1)),
        ("held", "current", timedelta(minutes=42)),
        *((state, "not_taken", None) for state in ("settled", "failed", "returned")),
    ]


def test_the_path_shows_steps_that_never_arrived():
    drawing = draw(trace_of(back(300_000)).path)
    assert [node.step.state for node in drawing.nodes if node.time == "Its event never came"] == [
        "processing",
        "settled",
    ]
    assert sorted(style for _, style in drawing.lines if style) == ["taken", "taken missing", "taken missing"]


ANA, BIA, US = "52998224725", "11144477735", "11222333000181"


@pytest.mark.parametrize(
    ("other", "days", "advice", "answer"),
    [
        ({}, 1, "was paid. Do not try again.", "Another attempt was paid."),
        ({"recipient_document": "529.982.247-25"}, 1, "was paid. Do not try again.", "Another attempt was paid."),
        ({"recipient_document": BIA}, 1, "It is safe to try again.", ""),
        ({"amount": 5}, -30, "It is safe to try again.", ""),
        ({"amount": 5}, 1, "Compare the two", ""),
        ({"recipient_document": None}, 1, "Compare the two", ""),
        ({}, -30, "Compare the two", ""),
        ({}, 30, "Compare the two", ""),
    ],
)
def test_only_a_true_sibling_is_called_another_attempt(other, days, advice, answer):
    """Our own document is on both, and proves nothing."""
    parties = {"payer_document": US, "recipient_document": ANA}
    trace = trace_of(pix("pix.payout.failed", reason_code="AB03", **parties))
    paid = pix("pix.payout.confirmed", 2, external_id="order-1", **parties | other)
    receive(trace.payment.source, paid, at=START + timedelta(days=days))
    assert advice in findings(trace)[0].advice
    assert reply(trace) == f"This payment could not be completed because the settlement timed out. {answer}".strip()


def test_a_resend_is_found_in_a_payroll_under_one_id():
    trace = trace_of(pix("pix.payout.failed", recipient_document=ANA))
    payroll = [ANA, *(f"{number:011}" for number in range(1, 31))]
    paid = [
        pix("pix.payout.confirmed", number, external_id="order-1", recipient_document=document)
        for number, document in enumerate(payroll, 2)
    ]
    [resent, *_] = receive(trace.payment.source, *paid, at=START + timedelta(hours=1))
    assert findings(trace)[0].link == f"/payments/{resent.payment_id}/"
    assert findings(Trace(resent.payment, START))[0].headline.startswith("Paid, and other payments settled under")


def test_an_expired_payout_is_not_called_a_request():
    trace = trace_of(PROCESSING)
    trace.payment.state = "expired"
    assert "request" not in said(trace) + reply(trace) and "before it was sent" in reply(trace)


@pytest.mark.parametrize("time", [{}, {"created_at": "2026-11-03T12:00:00Z"}])
def test_the_timeline_follows_the_lifecycle_where_times_are_equal_or_absent(time):
    types = [f"pix.payout.{step}" for step in ("queued", "processing", "confirmed", "returned")]
    trace = trace_of(*(pix(type, **time) for type in reversed(types)))
    assert [event.type for event, _ in trace.timeline] == types


@pytest.mark.parametrize("opening", ["pix.infraction.created", "pix.refund.requested"])
def test_a_second_dispute_comes_after_the_end_of_the_first(opening):
    first = {"infraction_id": "a"}
    bodies = [PAID, DISPUTED | first, resolved("DISAGREED") | first, pix(opening, infraction_id="b")]
    assert [event.type for event, _ in trace_of(*bodies).timeline] == [body["event_type"] for body in bodies]


def test_a_refunded_collection_is_drawn_with_a_collections_steps():
    steps = [step.state for step in trace_of(PAID, back(1_000_000)).path]
    assert steps == ["created", "settled", "expired", "returned"]


def test_the_api_gives_a_help_desk_the_verdict_and_the_reply():
    payment = trace_of(CLOSED, again("pix.payout.confirmed")).payment
    api = token_client_of("support")
    given = api.get(f"/api/v1/payments/{payment.pk}").json()
    assert given["verdict"] == {
        "tone": "bad",
        "headline": "Rejected because the account is closed (AC07).",
        "advice": "Another attempt under this external id was paid. Do not try again.",
    }
    assert given["reply"].endswith("Another attempt was paid.") and given["remarks"] == []
    translated = api.get(f"/api/v1/payments/{payment.pk}", headers={"Accept-Language": "pt-BR"}).json()
    assert translated["verdict"]["headline"].startswith("Rejeitado")
    assert translated["reply"] == given["replies"]["pt-br"]
