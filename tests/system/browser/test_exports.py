import io
from concurrent.futures import ThreadPoolExecutor

import openpyxl
from playwright.sync_api import expect

from dashboard.common.exporting import MOST_AT_ONCE
from ingest.models.audit import AuditEntry
from ingest.models.exports import Export


def test_pages_answer_while_twenty_exports_wait_and_a_worker_then_makes_them(installation, page_as):
    old = {"actor": "ana", "via": "cli", "action": "source.add", "details": {}}
    AuditEntry.objects.bulk_create(AuditEntry(**old) for _ in range(MOST_AT_ONCE + 1))
    page = page_as("finance")
    installation.sign_in("finance")

    def export(_):
        address = "/audit/export/?format=xlsx&action=source.add"
        return installation.http.get(address, follow_redirects=True, timeout=120).raise_for_status().content

    with ThreadPoolExecutor(20) as pool:
        files = pool.map(export, range(20))
        asked = AuditEntry.objects.filter(action="audit.export")
        installation.wait_until(installation.web, "every request", lambda: asked.count() == 20)
        page.goto("/audit/?action=source.add")
        page.get_by_text("Export", exact=True).click()
        page.get_by_role("link", name="Text file (CSV)").click()
        expect(page.get_by_text("Waiting for a worker").first).to_be_visible()
        installation.start_worker()
        sizes = {len(list(openpyxl.load_workbook(io.BytesIO(one), read_only=True).active.rows)) for one in set(files)}
    assert (sizes, Export.objects.count()) == ({MOST_AT_ONCE + 2}, 2)

    expect(page.get_by_role("link", name="Download")).to_have_count(2)
    with page.expect_download() as download:
        page.get_by_role("link", name="Download").first.click()
    assert download.value.suggested_filename == "audit.csv"
    assert download.value.path().read_bytes().count(b"\n") == MOST_AT_ONCE + 2
