"""A dispute's file, and the customer's receipt."""

from hashlib import sha256
from io import BytesIO
from zipfile import ZipFile

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.utils import timezone

from ingest.actions import attention, disputes
from ingest.models.attention import Item
from ingest.models.audit import AuditEntry
from ingest.models.disputes import Assignment, Proof
from ingest.models.people import User
from tests.db.dashboard.reader import words
from tests.histories import e2e, make_source, mono, pix, receive

pytestmark = pytest.mark.django_db

CPF = "52998224725"
PDF, PNG = b"%PDF-1.7 invoice", b"\x89PNG\r\n\x1a\n photo"
PAID = pix(
    "pix.charge.paid", payer_document=CPF, counterparty_name="Ana Exemplo", fee_amount=7700, paid_at="2026-11-03T15:00Z"
)


def url_of(source, *bodies):
    return f"/payments/{receive(source, *bodies)[0].payment_id}/"


@pytest.fixture
def url(source):
    return url_of(source, PAID, pix("pix.infraction.created"))


def attach(client, url, files):
    uploads = [SimpleUploadedFile(name, content) for name, content in files.items()]
    return client.post(f"{url}dispute/attach/", {"proof": uploads}, follow=True)


def test_a_dispute_is_assigned_once_and_never_from_a_stale_page(url, support, finance):
    attention.check(timezone.now())
    mine, theirs = (User.objects.get(username=name).pk for name in ("support", "finance"))
    for _ in range(2):
        support.post(f"{url}dispute/assign/", {"assignee": theirs, "seen": 0})
    assert "Assigned to finance by support" in words(support.get(url))
    assert Item.objects.get(kind="dispute").taken_by_id == theirs
    stale = finance.post(f"{url}dispute/assign/", {"assignee": mine, "seen": 0}, follow=True)
    assert "support has changed who has this dispute" in words(stale) and Assignment.objects.count() == 1


def test_proof_is_known_by_its_content_and_served_only_as_a_download(url, support):
    page = attach(support, url, {f"CPF {CPF}.html": PDF, "again.pdf": PDF, "page.png": b"<svg/>", "empty.pdf": b""})
    assert "“page.png” was not attached. It is not a PDF" in words(page) and CPF not in page.text
    proof = Proof.objects.get()
    download = support.get(f"/payments/proof/{proof.pk}/")
    assert (download.content, download["Content-Type"]) == (PDF, "application/octet-stream")
    assert download["Content-Disposition"] == 'attachment; filename="CPF _25.pdf"'
    assert download["X-Content-Type-Options"] == "nosniff"
    for _ in range(2):
        support.post(f"{url}dispute/remove/", {"proof": proof.pk})
    actions = AuditEntry.objects.filter(action__startswith="dispute").order_by("id").values_list("action", flat=True)
    assert list(actions) == ["dispute.attach", "dispute.download", "dispute.remove"] and not Proof.objects.exists()


def test_proof_past_a_limit_is_refused_with_the_limit(url, support, monkeypatch):
    monkeypatch.setattr(disputes, "MB", 100)
    assert "at most 10 MB" in words(attach(support, url, {"large.pdf": PDF.ljust(1001)}))
    page = attach(support, url, {f"{number}.pdf": (PDF + bytes([number])).ljust(1000) for number in range(6)})
    assert "“5.pdf” was not attached. A dispute can have 30 files and 50 MB" in words(page)
    assert Proof.objects.count() == 5


def test_the_export_has_the_proof_and_the_timeline_and_no_notes(url, support):
    attach(support, url, {"nota <b>.pdf": PDF, "foto.png": PNG})
    support.post(f"{url}notes/", {"text": "Looks like a scam"})
    archive = ZipFile(BytesIO(support.get(f"{url}dispute/archive/").content))
    assert archive.namelist() == ["01-nota _b_.pdf", "02-foto.png", "00-dispute.html"]
    assert archive.read("02-foto.png") == PNG
    summary = archive.read("00-dispute.html").decode()
    expected = [e2e(), "pix.charge.paid", "pix.infraction.created", "Verified", sha256(PDF).hexdigest()]
    assert [text for text in expected if text not in summary] == []
    assert "scam" not in summary and CPF not in summary


def test_each_of_several_disputes_is_shown(source, support):
    first, second = (pix("pix.infraction.created", infraction_id=name) for name in "ab")
    won = pix("pix.infraction.resolved", infraction_id="a", analysis_result="DISAGREED")
    page = words(support.get(url_of(source, PAID, first, won, second)))
    assert "State Dispute won" in page and "State Dispute open" in page


def test_the_receipt_is_in_the_customers_language_and_has_no_fee_note_or_document(source, support):
    url = url_of(source, PAID, pix("pix.payout.returned", amount=300_000))
    support.post(f"{url}notes/", {"text": "Looks like a scam"})
    page = words(support.get(f"{url}receipt/"))
    assert support.post(f"{url}receipt/", {"reveal": "1"}).status_code == 405
    expected = ["R$ 100,00", "12:00:00 UTC-3", "Pagador Ana Exemplo •••25", e2e(), "Valor devolvido R$ 30,00"]
    assert [text for text in expected if text not in page] == []
    assert [text for text in ("0,77", "scam", CPF) if text in page] == []
    assert "Date of payment" in words(support.get(f"{url}receipt/", {"language": "en"}))


def test_a_receipt_in_pesos_is_in_spanish(support):
    url = url_of(make_source(provider="mono"), mono("bank_transfer_approved"))
    assert "Comprobante de pago" in words(support.get(f"{url}receipt/"))


def test_a_receipt_does_not_give_a_webhooks_arrival_as_the_date_of_payment(source, support):
    page = words(support.get(url_of(source, pix("pix.charge.paid")) + "receipt/", {"language": "en"}))
    assert "Confirmed to us on" in page and "Date of payment" not in page


@pytest.mark.parametrize("steps", ["held", "failed", "confirmed failed", "processing returned"])
def test_only_a_known_settlement_has_a_receipt(source, support, steps):
    url = url_of(source, *(pix(f"pix.payout.{step}") for step in steps.split()))
    assert "receipt/" not in support.get(url).text
    page = words(support.get(f"{url}receipt/"))
    assert "This payment has no receipt" in page and "100" not in page
