import json
import re

import pytest
from django.utils import timezone

from ingest.actions import audit
from ingest.actions.audit import Actor
from ingest.models.audit import AuditEntry
from ingest.models.deliveries import Delivery
from ingest.models.erasures import Erasure, Hold
from tests.db.actions.privacy.test_erasing import refuse
from tests.erasing import CPF, DOTTED, NAME, VALUES, erase, payout, tables_with
from tests.histories import receive
from tests.jobs import advance


@pytest.fixture
def event(source):
    return receive(source, payout())[0]


def form(admin, **values):
    page = admin.post("/privacy/person/", {"document": DOTTED}).text
    return {"document": DOTTED, "seen": re.search(r'name="seen" value="(\w+)"', page)[1], "reason": "asked", **values}


def test_an_admin_previews_erases_and_gets_a_certificate(admin, event):
    assert "Zulmira Conceicao Apagada" in admin.post("/privacy/person/", {"document": DOTTED}).text
    sent = form(admin, erase="", reason=f"asked by {NAME}")
    url = admin.post("/privacy/person/act/", sent).url
    assert admin.post("/privacy/person/act/", sent).url == url
    assert "Searching" in admin.get(url).text
    while advance("erasure", timezone.now()):
        pass
    certificate = admin.get(url).text
    assert "Certificate of erasure" in certificate and not [value for value in VALUES if value in certificate]
    assert tables_with(*VALUES) == {}
    assert json.loads(admin.get("/privacy/erasures/list/").text)["digests"] == Erasure.objects.get().digests
    assert "Its erasure was requested" in admin.post("/privacy/person/", {"document": CPF}).text


def test_a_preview_that_is_out_of_date_erases_nothing_and_keeps_the_reason(admin, source, event):
    sent = form(admin, erase="", reason="ticket 7")
    receive(source, payout(2))
    page = admin.post("/privacy/person/act/", sent).text
    assert "This changed" in page and "ticket 7" in page and not Erasure.objects.exists()


@pytest.mark.parametrize(("document", "said"), [("x", "not a document"), ("390.533.447-05", "Nothing is held")])
def test_a_wrong_document_erases_nothing(admin, event, document, said):
    assert said in admin.post("/privacy/person/act/", {"document": document, "reason": "asked", "erase": ""}).text
    assert not Erasure.objects.exists()


def test_a_hold_is_placed_listed_and_lifted(admin, event):
    page = admin.post("/privacy/person/act/", form(admin, hold=""), follow=True).text
    assert "•••25" in page and CPF not in page
    admin.post(f"/privacy/holds/{Hold.objects.get().pk}/lift/", {"reason": "settled"})
    assert not Hold.objects.exists()


def test_an_export_is_a_file(admin, event):
    response = admin.post("/privacy/person/act/", form(admin, export=""))
    assert "attachment" in response["Content-Disposition"] and NAME in response.text


def test_an_erased_delivery_is_never_shown_as_verifiable(admin, source, event):
    refusal = refuse(source, payout(2), "stale")
    erase()
    digest = Delivery.objects.get(pk=event.delivery_id).original["sha256"]
    for pk in (event.delivery_id, refusal.pk):
        page = admin.get(f"/deliveries/{pk}/").text
        assert "cannot be checked again" in page
        assert not re.search("Passed|Did not pass|exact bytes|Accept it|waiting to be read|as it came", page)
        assert admin.post(f"/deliveries/{pk}/body/")["X-Recibo-Erased"]
    for path in (f"/events/{event.pk}/", f"/payments/{event.payment_id}/", f"/payments/{event.payment_id}/evidence/"):
        assert "Personal data was erased on" in (page := admin.get(path).text)
    assert digest in page


def test_a_reason_is_kept_as_typed_only_where_it_can_be_erased(finance, event):
    entry = audit.record(
        Actor.cli(), "payment.record", event.payment, f"Zulmira ({DOTTED}) agreed", filters={"q": "apagada"}
    )
    assert (entry.reason, entry.details) == ("••• (•••25) agreed", {"filters": {"q": "•••"}})
    assert f"Zulmira ({DOTTED}) agreed" in finance.post(f"/audit/{entry.pk}/", {"reveal": ""}).text
    erase()
    assert "••• (•••25) agreed" in finance.post(f"/audit/{entry.pk}/", {"reveal": ""}).text
    assert AuditEntry.objects.get(pk=entry.pk).reason == entry.reason
