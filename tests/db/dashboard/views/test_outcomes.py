"""Outcomes by hand, as two colleagues record them."""

from datetime import timedelta

import pytest
from django.utils import timezone

from dashboard.common.access import GRANTS, Permission
from ingest.actions import attention, outcomes
from ingest.models.attention import Item, LastCheck
from ingest.models.audit import AuditEntry
from ingest.models.payments import Outcome
from ingest.models.people import User
from ingest.models.proposals import Proposal
from ingest.models.runs import Run
from tests.db.dashboard.reader import words
from tests.db.dashboard.routes import client_of
from tests.histories import pix, rebuild, receive
from tests.runs import make_handler

pytestmark = pytest.mark.django_db

CPF = "529.982.247-25"
HELD, CONFIRMED, FAILED = (pix(f"pix.payout.{step}") for step in ("held", "confirmed", "failed"))
YESTERDAY = (timezone.now() - timedelta(days=1)).replace(microsecond=0)


def url_of(source, *bodies):
    return f"/payments/{receive(source, *bodies)[0].payment_id}/"


def opened(client, url):
    form = client.get(f"{url}outcome/").context["form"]
    usual = {"state": "settled", "at": YESTERDAY.isoformat(), "amount": "100,00", "evidence": "Ticket 4411"}
    return usual | {field.name: field.value() for field in form.hidden_fields()}


def record(client, url, form=None, **given):
    return words(client.post(f"{url}outcome/", (form or opened(client, url)) | given, follow=True))


def decide(client, url, **given):
    return words(client.post(f"{url}outcome/decision/", {"proposal": Proposal.objects.last().pk, **given}, follow=True))


def waiting_items():
    LastCheck.objects.all().delete()  # A check that follows another too soon is skipped.
    attention.check(timezone.now())
    return Item.objects.live().filter(kind="approval").count()


@pytest.mark.parametrize("role", ["finance", "operator"])
def test_an_outcome_by_hand_is_marked_audited_survives_a_rebuild_and_runs_no_handler_of_events(source, role):
    make_handler()
    url = url_of(source, CONFIRMED, FAILED)
    runs = list(Run.objects.values())
    page = record(client_of(role), url, fee="0,35", evidence=f"Ticket 4411, CPF {CPF}")
    assert "This outcome was recorded by hand" in page and f"Recorded by {role}" in page and CPF not in page
    assert "The provider confirmed it" not in page
    rebuild(source)
    payment = source.payments.get()
    assert (payment.state, str(payment.net), payment.flags) == ("settled", "-100.350000", ["recorded_by_hand"])
    assert payment.settled_at == YESTERDAY
    entry = AuditEntry.objects.get(action="payment.record")
    assert (entry.actor, entry.reason, entry.details["was"]) == (role, "Ticket 4411, CPF •••25", "conflict")
    assert list(Run.objects.values()) == runs and source.events.count() == 2


def test_support_is_offered_no_outcome_and_can_record_none(source, support):
    url = url_of(source, CONFIRMED, FAILED)
    assert f"{url}outcome/" not in support.get(url).text
    assert support.post(f"{url}outcome/").status_code == 403
    assert set(outcomes.RECORDERS) == {role for role, granted in GRANTS.items() if Permission.RECORD in granted}


def test_a_webhook_that_never_came_is_recorded_once_and_can_be_corrected(source, finance, admin):
    url = url_of(source, HELD)
    form = opened(finance, url)
    record(finance, url, form)
    assert "The outcome is recorded" in record(finance, url, form) and Outcome.objects.count() == 1
    assert "Overruled" in record(finance, url, state="failed")
    assert source.payments.values_list("state", "net").get() == ("failed", 0)


def test_a_later_event_still_counts_and_follows_the_outcome_on_the_timeline(source, finance):
    record(finance, url := url_of(source, HELD))
    receive(source, pix("pix.payout.returned", amount=300_000))
    assert source.payments.values_list("state", "net").get() == ("partially_returned", -70)
    timeline = finance.get(url).context["trace"].timeline
    assert [event and event.type for event, _ in timeline] == ["pix.payout.held", None, "pix.payout.returned"]


def test_a_webhook_that_agrees_gives_its_fee(source, finance):
    record(finance, url := url_of(source, HELD))
    receive(source, CONFIRMED | {"fee_amount": 15_000})
    page = words(finance.get(url))
    assert "Fee R$1.50" in page and "The provider has since confirmed it" in page


@pytest.mark.parametrize(
    ("state", "later", "told"),
    [
        ("cancelled", CONFIRMED, "“Settled”"),
        ("failed", CONFIRMED, "“Settled”"),
        ("settled", FAILED, "“Failed”"),
        ("failed", pix("pix.payout.returned"), "a return or a dispute"),
    ],
)
def test_a_webhook_that_disagrees_is_kept_apart_from_what_a_colleague_said(source, finance, state, later, told):
    record(finance, url := url_of(source, HELD), state=state)
    receive(source, later)
    page = words(finance.get(url))
    assert f"finance recorded “{state.title()}” by hand" in page and f"The provider has since reported {told}" in page
    assert "said both" not in page and "This outcome was recorded by hand" not in page
    attention.check(timezone.now())
    assert Item.objects.live().filter(kind="conflict").exists()


def test_a_change_of_unit_under_an_outcome_is_named(source, finance):
    record(finance, url := url_of(source, HELD))
    source.scale = 2
    source.save()
    rebuild(source)
    assert "A rebuild has since changed the amounts" in words(finance.get(url))


def test_nobody_overrules_an_event_unseen(source, finance):
    form = opened(finance, url := url_of(source, HELD))
    receive(source, FAILED)
    page = record(finance, url, form)
    assert all(text in page for text in ("A new event has arrived", "pix.payout.failed", "Ticket 4411"))
    assert not Outcome.objects.exists()


def test_nobody_overrules_a_colleague_unseen(source, finance, operator):
    form = opened(finance, url := url_of(source, HELD))
    record(operator, url, state="failed", evidence="Ticket 9")
    page = record(finance, url, form, fee="101")  # Its own fault must not hide the colleague's outcome.
    assert all(text in page for text in ("has changed since you opened", "Recorded by operator", "Ticket 4411"))
    assert source.payments.get().state == "failed"


@pytest.mark.parametrize(
    ("bodies", "given", "waits"),
    [
        ([HELD], {}, False),
        ([HELD], {"fee": "0,35"}, False),
        ([CONFIRMED, FAILED], {}, False),
        ([CONFIRMED, FAILED], {"state": "failed"}, False),
        ([FAILED], {"state": "cancelled"}, False),
        ([HELD], {"amount": "99999"}, True),
        ([CONFIRMED, FAILED], {"amount": "30"}, True),
        ([CONFIRMED], {"state": "failed"}, True),
        ([CONFIRMED], {"fee": "99"}, True),
        ([CONFIRMED], {"returned": "100"}, True),
        ([FAILED], {}, True),
    ],
)
def test_only_a_contradiction_waits_for_a_second_person(source, finance, admin, bodies, given, waits):
    record(finance, url_of(source, *bodies), **given)
    assert (Proposal.objects.exists(), Outcome.objects.exists()) == (waits, not waits)


def test_with_nobody_else_who_may_record_one_person_is_enough(source, finance, support, admin):
    User.objects.filter(username="admin").update(is_active=False)
    record(finance, url_of(source, FAILED))
    assert source.payments.get().state == "settled"


def test_a_contradiction_counts_only_once_someone_else_approves_it(source, finance, operator, support):
    form = opened(finance, url := url_of(source, pix("pix.payout.failed", reason_code="AB03")))
    record(finance, url, form)
    record(finance, url, form)
    page = words(support.get(url))
    assert "finance proposed it" in page and "safe to try again" not in page and "We are confirming" in page
    assert (Proposal.objects.count(), waiting_items(), source.payments.get().net) == (1, 1, 0)
    assert "Another outcome is waiting" in record(operator, url, state="cancelled")
    assert "Someone else has to approve" in decide(finance, url, approve=1)

    page = decide(operator, url, approve=1)
    assert "Recorded by finance" in page and "Approved by operator" in page
    assert "already been approved or declined" in decide(finance, url)
    assert (Outcome.objects.count(), waiting_items(), source.payments.get().net) == (1, 0, -100)


def test_a_proposal_that_an_event_has_overtaken_can_only_be_declined(source, finance, operator):
    record(finance, url := url_of(source, HELD), amount="99999")
    receive(source, CONFIRMED)
    assert "can only be declined" in decide(operator, url, approve=1) and waiting_items() == 1
    decide(operator, url)
    assert (Outcome.objects.count(), waiting_items(), source.payments.get().net) == (0, 0, -100)


@pytest.mark.parametrize(
    ("given", "error"),
    [
        ({"evidence": " "}, "required"),
        ({"state": "held"}, "Select a valid choice"),
        ({"amount": ""}, "needs its amount"),
        ({"amount": "0"}, "more than zero"),
        ({"amount": "1.500"}, "can be read in two ways"),
        ({"amount": "-5"}, "with no sign"),
        ({"fee": "101"}, "The fee cannot be more"),
        ({"returned": "101"}, "More cannot come back"),
        ({"at": f"{YESTERDAY.year + 2}-01-01T00:00"}, "in the future"),
        ({"at": f"{YESTERDAY.year - 2}-01-01T00:00"}, "long before the payment"),
    ],
)
def test_a_bad_outcome_is_refused_with_the_cause(source, finance, given, error):
    assert error in record(finance, url_of(source, CONFIRMED, FAILED), **given)
    assert not Outcome.objects.exists()
