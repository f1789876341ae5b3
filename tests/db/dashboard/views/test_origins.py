import csv
import json
from datetime import timedelta

from django.utils import timezone

from ingest.actions.evidence import Evidence, take_in
from ingest.models.events import Event
from tests.db.dashboard.routes import token_client_of
from tests.histories import pix, receive


def imported(source):
    now = timezone.now()
    take_in(source, "import", [Evidence(json.dumps(pix("pix.charge.paid")).encode(), now - timedelta(hours=1))], now)
    return Event.objects.get()


def test_no_page_calls_an_import_verified_or_refused(source, admin):
    event = imported(source)
    payment = f"/payments/{event.payment_id}/"
    pages = [payment, f"{payment}evidence/", f"/events/{event.pk}/", f"/deliveries/{event.delivery_id}/"]
    for address in [*pages, "/journal/", "/events/?origin=import", "/deliveries/?origin=import"]:
        text = admin.get(address, headers={"HX-Request": "true"} if "?" in address else {}).text
        assert ("Imported" in text, "Verified" in text, "was refused" in text) == (True, False, False), address
    assert "The last delivery" not in admin.get(f"/sources/{source.pk}/").text


def test_exports_name_origins(source, finance):
    imported(source)
    receive(source, pix("pix.charge.paid", status="paid"), pix("pix.charge.paid", 2))
    wanted = {"events": ["import", "webhook", "webhook"], "payments": ["import webhook", "webhook"]}
    for name, origins in wanted.items():
        text = b"".join(finance.get(f"/{name}/export/?format=csv")).decode("utf-8-sig")
        assert [row["origin"] for row in csv.DictReader(text.splitlines())] == origins


def test_the_api_names_and_filters_origins(source):
    imported(source)
    receive(source, pix("pix.charge.paid", 2))
    api = token_client_of("support")
    rows = api.get("/api/v1/deliveries").json()["results"]
    assert [(row["origin"], row["verdict"]) for row in rows] == [("webhook", "verified"), ("import", None)]
    for origin in ("webhook", "import"):
        assert [row["origin"] for row in api.get("/api/v1/events", {"origin": origin}).json()["results"]] == [origin]
