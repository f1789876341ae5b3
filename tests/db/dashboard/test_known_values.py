"""A value that is known to be personal is masked on every page, in exports and in the API."""

from functools import partial

import pytest

from ingest.actions import audit
from ingest.actions.audit import Actor
from ingest.models.audit import AuditEntry
from ingest.models.runs import Run
from tests.costs import queries
from tests.db.dashboard.arrivals import arrive
from tests.db.dashboard.routes import token_client_of
from tests.harness import wire
from tests.histories import make_source, mono, pix, receive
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
    delivery = arrive(make_source("mono", "mono"), wire.encode(CREDIT), secret="wrong")
    assert "Transferencia de Ejemplo •••" in support.get(f"/deliveries/{delivery.pk}/").text


def test_what_staff_typed_can_be_revealed_in_the_audit(finance):
    path = f"/audit/{audit.record(Actor.cli(), 'item.dismiss', None, 'ver 48213377').pk}/"
    assert "48213377" not in finance.get(path).text
    assert "48213377" in finance.post(path, {"reveal": "1"}).text
    assert AuditEntry.objects.filter(action="auditentry.reveal").count() == 1


def test_a_list_looks_all_its_numbers_up_at_once(source, support):
    def cost(numbers):
        receive(
            source, *(pix("pix.charge.paid", number, external_id=f"ref-{7_000_000 + number}") for number in numbers)
        )
        return [len(queries(partial(support.get, f"/{name}/"))) for name in ("payments", "events", "deliveries")]

    assert cost([1]) == cost(range(2, 20))
