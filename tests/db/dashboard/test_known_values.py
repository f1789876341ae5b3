"""A value that is known to be personal is masked on every page, in exports and in the API."""

from datetime import timedelta
from functools import partial

import pytest
from django.urls import reverse
from django.utils import timezone

from ingest.actions import attention, audit
from ingest.actions.attention import triage
from ingest.actions.audit import Actor
from ingest.actions.reconciliation import explanations
from ingest.actions.reprocessing import control, selecting
from ingest.models.attention import Item
from ingest.models.audit import AuditEntry
from ingest.models.people import User
from ingest.models.runs import Run
from tests.costs import queries
from tests.db.dashboard.arrivals import arrive
from tests.db.dashboard.routes import token_client_of
from tests.harness import wire
from tests.histories import make_source, mono, pix, receive
from tests.ledgers import reconcile
from tests.runs import make_handler

CEDULA, KEY = "5123457", "7d9f0335-8dcc-4054-9bf9-0dbd61d36906"
CREDIT = mono("account_credited", "tx_1", description=f"Transferencia de Ejemplo {CEDULA}")


@pytest.fixture
def events(source):
    """A credit that names a cédula, and another source's payout that only repeats it."""
    make_handler()
    [credit] = receive(make_source("mono", "mono"), CREDIT)
    reason = f"Sin saldo {CEDULA} {KEY}"
    [queued, payout] = receive(
        source,
        pix("pix.payout.queued", external_id=f"ref-{CEDULA}", pix_key=KEY),
        pix("pix.payout.failed", external_id=f"ref-{CEDULA}", reason=reason, reason_code=reason),
    )
    Run.objects.filter(event=credit).update(status="failed", error=f"KeyError: {CEDULA}")
    Run.objects.filter(event=queued).update(status="failed", error=f"KeyError: {KEY}")
    return credit, payout


def pages_of(event):
    return [f"/payments/{event.payment_id}/", f"/events/{event.pk}/", f"/deliveries/{event.delivery_id}/"]


def test_it_is_masked_wherever_it_appears(events, admin):
    lists = ["/payments/", "/events/", "/deliveries/", "/runs/"]
    shown = {path: admin.get(path).text for path in [*pages_of(events[0]), *pages_of(events[1]), *lists]}
    api = token_client_of("support")
    shown |= {name: api.get(f"/api/v1/{name}").text for name in ("payments", "events", "runs")}
    assert [path for path, text in shown.items() if CEDULA in text or KEY in text] == []
    for name in ("payments", "events"):
        exported = b"".join(admin.get(f"/{name}/export/")).decode()
        assert "ref-•••" in exported and CEDULA not in exported


def test_reveal_shows_it_and_the_failure_reason(events, support):
    for path in [*pages_of(events[0]), *pages_of(events[1])]:
        assert CEDULA in support.post(path, {"reveal": "1"}).text.partition('id="maskable"')[2], path
    assert "Sin saldo •••" not in support.post(pages_of(events[1])[0], {"reveal": "1"}).text
    assert CEDULA not in support.get(pages_of(events[1])[0]).text


def test_a_refused_delivery_masks_the_document_that_only_it_names(support):
    delivery = arrive(make_source("mono", "mono"), wire.encode(CREDIT | {"note": f"Ejemplo {CEDULA}"}), secret="wrong")
    assert "Ejemplo •••" in support.get(f"/deliveries/{delivery.pk}/").text


def test_what_staff_typed_can_be_revealed_in_the_audit(finance):
    path = f"/audit/{audit.record(Actor.cli(), 'item.dismiss', None, 'ver 48213377').pk}/"
    assert "48213377" not in finance.get(path).text
    assert "48213377" in finance.post(path, {"reveal": "1"}).text
    assert AuditEntry.objects.filter(action="auditentry.reveal").count() == 1


def test_what_staff_typed_can_be_revealed_where_they_typed_it(source, events, admin):
    who, now, typed = Actor("admin", "browser", User.objects.get()), timezone.now(), "ver 48213377"
    attention.check(now + timedelta(days=1))
    triage.take(who, Item.objects.all(), typed)
    line = reconcile("external_id,amount\nunknown,1.00\n", source).lines.earliest("id")
    explanations.explain(who, line, typed, now)
    started = selecting.select_runs(Run.objects.filter(status="failed"), {}, now)
    control.start(who, started, typed, now)
    pages = {"attention-item": Item.objects.first(), "reconciliation-line": line, "reprocessing": started}
    for name, row in pages.items():
        path = reverse(name, args=[row.pk])
        assert [typed in page.text for page in (admin.post(path, {"reveal": "1"}), admin.get(path))] == [True, False]
    assert AuditEntry.objects.filter(action__endswith=".reveal").count() == 3


def test_a_list_looks_all_its_numbers_up_at_once(source, support):
    def cost(numbers):
        receive(
            source, *(pix("pix.charge.paid", number, external_id=f"ref-{7_000_000 + number}") for number in numbers)
        )
        return [len(queries(partial(support.get, f"/{name}/"))) for name in ("payments", "events", "deliveries")]

    assert cost([1]) == cost(range(2, 20))
