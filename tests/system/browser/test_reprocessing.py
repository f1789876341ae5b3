import re

import pytest
from playwright.sync_api import expect

from ingest.models.audit import AuditEntry
from ingest.models.people import User
from ingest.models.reprocessings import Reprocessing
from ingest.models.runs import Run
from ingest.models.workers import Worker
from tests.harness.waiting import wait_for
from tests.histories import pix

PASSWORD = "a long enough pass phrase"
HANDLERS = """
import time
from pathlib import Path
from ingest.handlers import handler

@handler("pix.payout.confirmed", name="notify", retries=0, timeout=600)
def notify(event):
    if not Path("fixed").exists():
        raise RuntimeError("the mail server is down")
    while Path("slow").exists():
        time.sleep(0.02)
"""


@pytest.fixture
def bad_night(installation):
    """Signed payouts arrive, the handler fails on each, and then its cause is fixed."""

    def fail(count):
        installation.handlers(HANDLERS)
        installation.start().add_source("pix")
        wait_for("the worker", Worker.objects.exists)
        for number in range(count):
            for step in ("queued", "processing", "confirmed"):
                assert installation.send("pix", pix(f"pix.payout.{step}", number)) == 200
        wait_for("the failures", lambda: Run.objects.filter(status="failed").count() == count)
        installation.file("fixed", "")

    return fail


def test_an_operator_signs_in_traces_a_payout_and_reprocesses_its_failure(bad_night, page):
    bad_night(2)
    User.objects.create_user("ana", password=PASSWORD, role="operator")
    page.goto("/events/")
    page.get_by_label("Username").fill("ana")
    page.get_by_label("Password").fill(PASSWORD)
    page.keyboard.press("Enter")

    rows = page.locator("tbody tr")
    expect(rows).to_have_count(6)
    page.get_by_label("External id").fill("order-1")
    page.keyboard.press("Enter")
    expect(rows).to_have_count(3)

    rows.first.locator("a[href^='/payments/']").click()
    steps = page.locator("#timeline li")
    expect(steps).to_contain_text(["pix.payout.queued", "pix.payout.processing", "pix.payout.confirmed"])
    trace = page.url
    steps.get_by_role("link", name="notify Failed").click()

    expect(page.locator("pre")).to_contain_text("RuntimeError: the mail server is down")
    page.get_by_role("button", name="Reprocess").click()
    page.get_by_label("Reason").fill("The mail server is back")
    page.get_by_role("button", name="Rerun 1 run").click()
    expect(page.get_by_role("heading", name="Finished: 1 of 1 succeeded")).to_be_visible()

    page.goto(trace)
    expect(steps.get_by_role("link", name="notify Succeeded")).to_be_visible()
    assert dict(Run.objects.values_list("event__external_id", "status")) == {
        "order-0": "failed",
        "order-1": "succeeded",
    }
    assert AuditEntry.objects.get(action="reprocessing.start").reason == "The mail server is back"


def test_a_group_is_tried_paused_and_finished_with_live_progress(bad_night, installation, page_as):
    bad_night(14)
    page = page_as("operator")
    page.goto("/runs/?status=failed")
    page.locator("tbody .tick input").first.check()
    page.locator("summary", has_text="Mark as handled another way").click()
    page.get_by_role("button", name="The ticked runs").click()
    page.get_by_label("Reason").fill("Told by phone")
    page.keyboard.press("Enter")
    expect(page.get_by_role("heading", name="was handled another way")).to_be_visible()

    page.goto("/runs/failures/")
    expect(page.get_by_role("heading", name="13 runs have failed. There is 1 cause.")).to_be_visible()
    page.get_by_role("button", name="Reprocess").click()
    expect(page.locator(".stats")).to_contain_text("R$1,300.00")
    page.get_by_label("Reason").fill("The mail server is back")
    page.get_by_role("button", name="Try 10 first").dblclick()
    expect(page.get_by_role("heading", name="The trial is over. Succeeded: 10.")).to_be_visible()

    slow = installation.file("slow", "")
    page.get_by_label("Runs a second").fill("0.01")
    page.get_by_role("button", name="Resume").click()
    running = wait_for("a run to start", Run.objects.filter(status="running").first)
    other_tab = page.context.new_page()
    other_tab.goto(f"/runs/{running.pk}/")
    expect(other_tab.get_by_role("heading", name="It is running now.")).to_be_visible()
    slow.unlink()
    expect(other_tab.get_by_role("heading", name="It succeeded at attempt 2.")).to_be_visible()
    other_tab.close()

    expect(page.get_by_text(re.compile("About .* left"))).to_be_visible()
    page.get_by_role("button", name="Pause").click()
    page.get_by_label("Runs a second").fill("")
    page.get_by_role("button", name="Resume").click()
    expect(page.get_by_role("heading", name="Finished: 13 of 13 succeeded")).to_be_visible()
    assert Reprocessing.objects.count() == 1
    assert sorted(Run.objects.values_list("attempts", flat=True)) == [1] + [2] * 13
