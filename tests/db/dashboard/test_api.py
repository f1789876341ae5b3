import pytest

from ingest.models.attention import Item
from ingest.models.audit import AuditEntry
from ingest.models.runs import Handler
from tests.db.dashboard.routes import token_client_of
from tests.histories import deliver, make_source, pix, receive


@pytest.fixture
def api(db):
    return token_client_of("operator")


def test_amounts_are_exact_strings_and_unknown_is_null(source, api):
    receive(source, pix("pix.charge.paid", amount=2**63 - 1, fee_amount=350), pix("pix.payout.returned", 2))
    lone_return, paid = api.get("/api/v1/payments").json()["results"]
    assert (paid["amount"], paid["fee"], paid["net"]) == ("922337203685477.5807", "0.035", "922337203685477.5457")
    assert (lone_return["amount"], lone_return["net"], lone_return["dispute"]) == (None, None, None)


def test_a_delivery_has_an_event_once_it_is_read(source, api):
    [event] = receive(source, pix("pix.charge.paid"))
    deliver(source, pix("pix.charge.paid", 2))
    assert [row["event_id"] for row in api.get("/api/v1/deliveries").json()["results"]] == [None, event.pk]
    assert [row["event_ids"] for row in api.get("/api/v1/deliveries").json()["results"]] == [[], [event.pk]]
    assert api.get("/api/v1/status").json() == {"backlog": 1}


@pytest.mark.parametrize("what", ["deliveries", "events", "payments", "runs"])
def test_next_leads_through_every_row_with_its_filter(source, api, what, django_assert_max_num_queries):
    Handler.objects.create(name="all", patterns=["*"], retries=0, timeout=1)
    receive(source, *(pix("pix.charge.paid", number) for number in range(25)))
    receive(make_source("other"), pix("pix.charge.paid"))
    ids, url = [], f"/api/v1/{what}?source=pix&limit=10"
    while url:
        with django_assert_max_num_queries(4):
            page = api.get(url).json()
        ids, url = ids + [row["id"] for row in page["results"]], page["next"]
    assert len(set(ids)) == len(ids) == 25


@pytest.mark.parametrize(
    "query", ["limit=0", "limit=1001", "limit=x", "status=nope", "source=nobody", "externalid=1", "external_id="]
)
def test_a_bad_parameter_is_named(api, query):
    response = api.get(f"/api/v1/events?{query}")
    assert response.status_code == 400
    assert response.json()["detail"].startswith(query.partition("=")[0] + ": ")


def test_the_body_is_exact_and_audited(source, api):
    delivery = deliver(source, b"\xff\0 <script>")
    response = api.get(f"/api/v1/deliveries/{delivery.pk}/body", headers={"Accept": "text/html"})
    assert (response.content, response["Content-Type"]) == (b"\xff\0 <script>", "application/octet-stream")
    assert AuditEntry.objects.filter(actor="operator", via="api", subject_id=delivery.pk).count() == 1


def test_a_document_used_as_external_id_is_masked_for_support_alone(source, api):
    receive(source, pix("pix.charge.paid", external_id="52998224725"))
    assert api.get("/api/v1/payments").json()["results"][0]["external_id"] == "52998224725"
    assert token_client_of("support").get("/api/v1/payments").json()["results"][0]["external_id"] == "•••25"


@pytest.mark.parametrize("query", ["events?cursor=x", "attention?cursor=x", "changes?after=x", "changes?cursor=0"])
def test_a_bad_cursor_is_named(api, query):
    response = api.get(f"/api/v1/{query}")
    assert response.status_code == 400
    assert response.json()["detail"].startswith(query.partition("?")[2].partition("=")[0] + ": ")


def test_a_cursor_from_another_history_is_a_conflict(api):
    assert api.get("/api/v1/changes").json() == {"results": [], "cursor": "0", "next": None}
    response = api.get("/api/v1/changes?after=7-0123456789ab")
    assert (response.status_code, "restore" in response.json()["detail"]) == (409, True)


def test_a_merged_payment_leads_to_its_successor(source, api):
    receive(source, pix("pix.payout.queued", end_to_end_id=None), pix("pix.payout.confirmed", transaction_id=None))
    ids = [row["id"] for row in api.get("/api/v1/payments").json()["results"]]
    receive(source, pix("pix.payout.processing"))
    [joined] = api.get("/api/v1/payments").json()["results"]
    assert len(ids) == 2
    assert all(api.get(f"/api/v1/payments/{id}").json().items() >= joined.items() for id in ids)
    assert api.get(f"/api/v1/payments/{10**30}").status_code == 404


def test_attention_items_by_status_and_source(clock, api):
    other = clock.add_source("other", silent_minutes=0)
    [event, _] = clock.receive(pix("pix.payout.confirmed"), pix("pix.payout.failed"))
    clock.check()

    def found(**filters):
        rows = api.get("/api/v1/attention", filters).json()["results"]
        return [(row["kind"], row["status"], row["source"], row["payment_id"]) for row in rows]

    assert found(status="waiting", source="pix") == [("conflict", "waiting", "pix", event.payment_id)]
    assert found(source=other.name) == found(status="dismissed") == []
    Item.objects.update(dismissed_at=clock.now)
    assert found(status="dismissed") == [("conflict", "dismissed", "pix", event.payment_id)]
    assert found(status="waiting") == []
