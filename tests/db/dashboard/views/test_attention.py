import re
from datetime import timedelta

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext
from django.utils.html import escape

from ingest.actions import expectations
from ingest.actions.audit import Actor
from ingest.models.attention import Concern, Item
from ingest.models.audit import AuditEntry
from ingest.models.changes import BookCheck
from ingest.models.deliveries import Delivery, Obstacle, Quarantine, SetAside, Unread
from ingest.models.lookups import Absence, ApiAccess
from ingest.models.payments import Payment
from ingest.models.proposals import Proposal
from ingest.models.runs import Handler, Run
from ingest.models.sources import Source
from ingest.models.workers import Worker
from tests.db.dashboard.routes import client_of
from tests.histories import deliver, mono, pix
from tests.ledgers import reconcile

CPF = "52998224725"


@pytest.fixture
def support(clock):
    return client_of("support")


@pytest.fixture
def every_kind(clock):
    Handler.objects.create(name="credit", patterns=["pix.charge.paid"], retries=0, timeout=30)
    banking, wrong = clock.add_source("banking", "mono", silent_minutes=60), clock.add_source("wrong")
    genuine = deliver(clock.source, pix("pix.charge.paid", 13), clock.now - timedelta(minutes=1))
    Unread.objects.filter(pk=genuine.pk).delete()
    Delivery.objects.filter(pk=genuine.pk).update(verdict="mismatch", charge=500, allowance="well_formed")
    deadline = (clock.now + timedelta(hours=8, minutes=30)).isoformat()
    clock.receive(
        pix("pix.charge.paid", 1),
        pix("pix.refund.requested", 1, amount=300_000, defense_deadline=deadline),
        *(pix("pix.payout.confirmed", number, external_id=f"rent-{CPF}") for number in (2, 3)),
        pix("pix.payout.confirmed", 4),
        pix("pix.payout.failed", 4),
        pix("pix.payout.queued", 5, external_id="<b>%(x)s</b>"),
        pix("pix.payout.held", 6),
        pix("pix.payout.processing", 7, external_id=None),
        pix("pix.charge.paid", 8),
        pix("pix.refund.completed", 8, status="completed"),
        pix("pix.payout.returned", 9),
        pix("pix.charge.paid", 10, amount="ten"),
        pix(f"pix.novelty.{CPF}"),
        b"junk",
    )
    clock.receive(pix("pix.payout.confirmed", 11), pix("pix.payout.confirmed", 12), event_id="same")
    approved = mono("bank_transfer_approved", state="approved")
    clock.receive(approved, mono("bank_transfer_change_final_state", minute=5, state="declined"), source=banking)
    deliver(banking, mono("batch_sent"), clock.now)
    clock.refuse(wrong, 3)
    Quarantine.objects.create(source=wrong, allowance="junk", used=2**50)
    Run.objects.filter(pk=Run.objects.first().pk).update(
        status="failed", cause=f"No wallet for {CPF}", finished_at=clock.now
    )
    held = clock.source.payments.get(state="held")
    Proposal.objects.create(payment=held, state="settled", amount=1, at=clock.now, evidence="Ticket 1")
    expectations.expect_every_payout(Actor.cli(), clock.source, True, clock.now)
    for external_id in ("order-11", f"unheard-{CPF}"):
        terms = {"external_id": external_id, "direction": "out", "amount": 7, "due_at": clock.now}
        expectations.announce(Actor.cli(), clock.source, clock.now, **terms)
    reconcile("date,external_id,amount\n2020-01-01,cash,5\n", clock.source, save=True)
    down = Handler.objects.create(name="down", patterns=[], retries=5, timeout=30, failing_since=clock.now)
    gone = Handler.objects.create(name="gone", patterns=[], retries=5, timeout=30, retired_at=clock.now)
    run = {"event": Run.objects.first().event, "source": clock.source, "created_at": clock.now}
    Run.objects.create(handler=down, status="retrying", retries_used=1, due_at=clock.now + timedelta(days=1), **run)
    Run.objects.create(handler=gone, status="failed", finished_at=clock.now, **run)
    Absence.objects.create(payment=clock.source.payments.get(external_id="order-8"), found_at=clock.now)
    refusing = {"trouble": "unauthorized", "trouble_number": 401, "failing_since": clock.now}
    ApiAccess.objects.create(source=wrong, url="", secrets='{"key": "k"}', set_at=clock.now, **refusing)
    Source.objects.filter(pk=clock.add_source("orphan").pk).update(provider="gone")
    faulty = clock.add_source("faulty")
    unread, unchecked = (deliver(faulty, pix("pix.charge.paid", number), clock.now) for number in (14, 15))
    Unread.objects.filter(source=faulty).delete()
    SetAside.objects.create(delivery=unread, source=faulty, obstacle=Obstacle.TOO_MANY)
    Delivery.objects.filter(pk=unchecked.pk).update(verdict="error", charge=500, allowance="well_formed")
    BookCheck.objects.create(pk=1, payment_ids=[Payment.objects.first().pk])
    clock.check(hours=3)
    Worker.objects.update(reaches_redis=False)
    for worker_lives in (True, True, False, False):
        clock.worker_lives = worker_lives
        kinds = clock.check(seconds=31)
    assert set(kinds) == set(Concern)


def test_the_queue_is_most_urgent_first_masked_and_every_link_has_exactly_its_rows(every_kind, support):
    page = support.get("/attention/")
    assert re.findall(r'<h2 id="(\w+)"', page.text) == list(Concern)
    for words in ("order-1", "R$30.00 is blocked.", "5 hr 27 min left", "Estimated deadline", "&lt;b&gt;%(x)s"):
        assert words in page.text
    assert CPF not in page.text
    for row in (row for section in page.context["sections"] for row in section.rows):
        is_for_finance = row.item.kind == Concern.DIFFERENCES
        assert not (is_for_finance and "/differences/" in page.text)
        target = (client_of("finance") if is_for_finance else support).get(row.url)
        assert target.status_code == 200
        if "?" in row.url:
            assert set(target.wsgi_request.GET) <= set(target.context["filters"].filters)
            assert len(target.context["page"].rows) == row.item.details.get("count", 3)  # Else its three refusals.
        assert escape(str(row.kind.title)) in support.get(f"/attention/{row.item.pk}/").text


def test_cleared_items_can_still_be_read(every_kind, support, clock):
    Item.objects.update(closed_at=clock.now)
    assert len(support.get("/attention/?show=closed").context["rows"]) == Item.objects.count()
    assert "The cause is gone" in support.get(f"/attention/{Item.objects.first().pk}/").text


def test_take_snooze_dismiss_and_put_back(clock):
    finance = client_of("finance")
    clock.receive(pix("pix.payout.held"))
    clock.check(hours=2)
    pk = Item.objects.get().pk

    def tabs_after(action, **fields):
        assert finance.post("/attention/", {"item": pk, "action": action, **fields}).status_code == 302
        tabs = ("waiting", "mine", "snoozed", "dismissed")
        return [tab for tab in tabs if "order-1" in finance.get("/attention/", {"show": tab}).text]

    assert tabs_after("take") == ["waiting", "mine"]
    assert tabs_after("snooze", hours=4) == ["mine", "snoozed"]
    assert Item.objects.get().snoozed_until == clock.now + timedelta(hours=4)
    assert tabs_after("restore") == ["waiting", "mine"]
    assert tabs_after("release") == ["waiting"]
    for bad in ({"note": ""}, {"note": "a\0b"}, {"note": "x", "item": "9" * 30}):
        assert tabs_after("dismiss", **bad) == ["waiting"]
    assert tabs_after("dismiss", note=f"Spoke to {CPF}") == ["dismissed"]
    page = finance.get(f"/attention/{pk}/").text
    assert "Dismissed by finance" in page
    assert "Spoke to" in page
    assert CPF not in page


def test_a_storm_is_one_short_section_and_can_be_dismissed_as_it_was_seen(clock):
    finance = client_of("finance")
    clock.receive(*(pix("pix.payout.held", number) for number in range(2)))
    clock.check(hours=2)
    with CaptureQueriesContext(connection) as few:
        finance.get("/attention/")
    count = len(few)
    clock.receive(*(pix("pix.payout.held", number) for number in range(2, 120)))
    clock.check(hours=2)
    with CaptureQueriesContext(connection) as many:
        [section] = finance.get("/attention/").context["sections"]
    assert (section.count, len(section.rows), len(many)) == (120, 5, count)

    seen, query = set(), {"kind": "held"}
    while query.get("cursor", "first"):
        page = finance.get("/attention/", query).context["page"]
        seen |= {item.pk for item in page.rows}
        query["cursor"] = page.next
    assert len(seen) == 120

    clock.receive(pix("pix.payout.held", 999))
    clock.check(hours=2)
    finance.post("/attention/", {"action": "dismiss", "kind": "held", "last_id": section.last_id, "note": "An outage"})
    assert Item.objects.waiting(clock.now).get().payment.external_id == "order-999"
    assert AuditEntry.objects.get(action="attention.dismiss").details == {"kind": "held", "items": 120}


def test_only_a_role_that_can_act_on_money_dismisses_an_item_about_money(clock, support):
    clock.receive(pix("pix.payout.held"), b"junk")
    clock.check(hours=2)
    assert support.get("/attention/").text.count('value="dismiss"') == 1
    held, dismiss = Item.objects.get(kind="held"), {"action": "dismiss", "note": "Fine"}
    for path, naming in [
        ("", {"item": held.pk}),
        (f"{held.pk}/", {"item": held.pk}),
        ("", {"kind": "held", "last_id": held.pk}),
    ]:
        assert support.post(f"/attention/{path}", dismiss | naming).status_code == 403
    support.post("/attention/", dismiss | {"item": Item.objects.get(kind="unreadable").pk})
    assert clock.check() == ["held"]


def test_a_stale_page_neither_takes_nor_releases_a_colleagues_item(clock, support):
    clock.receive(b"junk")
    clock.check()
    finance, item = client_of("finance"), {"item": Item.objects.get().pk}
    for client, action in [(support, "take"), (support, "take"), (finance, "take"), (finance, "release")]:
        client.post("/attention/", {"action": action, **item})
    assert Item.objects.get().taken_by.username == "support"
    assert AuditEntry.objects.filter(action__startswith="attention").count() == 1
    [owner] = re.findall(r'name="owner" value="(\d+)"', finance.get("/attention/").text)
    finance.post("/attention/", {"action": "take", "owner": owner, **item})
    assert Item.objects.get().taken_by.username == "finance"


def test_the_sidebars_count_moves_with_the_queue(clock, support):
    clock.receive(b"junk")
    clock.check()
    assert 'hx-swap-oob="true">1<' in support.get("/attention/", headers={"HX-Request": "true"}).text
    assert support.get("/attention/").text.count('id="attention-count"') == 1
