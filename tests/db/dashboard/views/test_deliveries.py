from datetime import timedelta
from html import unescape

import pytest
from django.utils import timezone

from dashboard.deliveries.text.refusals import explain
from ingest.actions import sources
from ingest.actions.audit import Actor
from ingest.models.audit import AuditEntry
from ingest.models.deliveries import Delivery, Unread
from ingest.rules.diagnosis import Cause, Finding
from tests.db.dashboard.arrivals import BODY, arrive
from tests.db.dashboard.routes import token_client_of
from tests.harness import wire
from tests.histories import pix, receive

SIGNATURE = "X-MinhaKonta-Signature"


@pytest.fixture
def source(db):
    return sources.add_source(Actor.cli(), "konta", "minhakonta", wire.SECRET)


def test_every_cause_has_a_cure(source):
    details = {"secret": 1, "other": "branch", "seconds": 3600, "wanted": ["X-A"], "address": "192.0.2.1"}
    details["sentence"] = "Its checksum leaves out the amount."
    explained = [explain(Finding(cause, details), source, ["host"]) for cause in Cause]
    assert len({one.cause for one in explained}) == len(Cause) and all(one.cure for one in explained)


@pytest.mark.parametrize(
    ("mistake", "says", "steps"),
    [
        ({}, "Verified, and waiting to be read", [True, True, True, True]),
        ({"age": 7200}, "It was signed 2 h", [True, True, True, False]),
        ({"secret": "guess"}, "none of the usual mistakes explains it", [True, True, False, None]),
        ({"secret": "branch's"}, "a secret of another source, branch", [True, True, False, None]),
        ({"came": BODY + b"\n"}, "A final newline was added", [True, True, False, None]),
        ({"headers": {SIGNATURE: "unsigned"}}, "sent it unsigned", [True, False, None, None]),
        ({"headers": {SIGNATURE: None}}, "These came: content-type, x-minhakonta-event-id", [False, None, None, None]),
    ],
)
def test_the_page_gives_the_cause_and_each_step_and_accepts_nothing(source, operator, mistake, says, steps):
    sources.add_source(Actor.cli(), "branch", "minhakonta", "branch's")
    delivery = arrive(source, **mistake)
    if delivery.verified:
        Unread.objects.create(delivery=delivery, source=source)
    page = operator.get(f"/deliveries/{delivery.pk}/")
    assert says in unescape(page.text).replace("\xa0", " ")
    assert [step.passed for step in page.context["steps"]] == steps
    assert ("Accept it" in page.text) == (delivery.verdict == "stale")
    assert Delivery.objects.get().verdict == delivery.verdict and Unread.objects.exists() == delivery.verified


def test_the_diagnosis_follows_the_secrets_of_the_moment(source, operator):
    path = f"/deliveries/{arrive(source, secret='the-new-one').pk}/"
    secret = sources.add_secret(Actor.cli(), source, "the-new-one")
    assert "It would pass with today's secrets" in unescape(operator.get(path).text)
    sources.retire_secret(Actor.cli(), secret, timezone.now())
    assert f"secret #{secret.pk}, which is retired" in operator.get(path).text


@pytest.mark.parametrize("signing", [{}, {"age": 900}, {"secret": "not-saved-yet"}])
def test_no_page_shows_a_secret_or_a_signature_that_could_pass(source, operator, signing):
    leaky = wire.encode({"event_type": "webhook.test", "note": wire.SECRET})
    delivery = arrive(source, leaky, headers={"X-Debug": wire.SECRET, "X-Webhook-Secret": "not-saved-yet"}, **signing)
    sent = delivery.headers[SIGNATURE.lower()].removeprefix("sha256=")
    path = f"/deliveries/{delivery.pk}/"
    for page in (
        operator.get(path),
        operator.post(path, {"reveal": "1"}),
        operator.get(f"/sources/{source.pk}/"),
        token_client_of("admin").get("/api/v1/deliveries"),
    ):
        assert page.status_code == 200
        assert not [text for text in (sent, wire.SECRET.removeprefix("whsec_"), "not-saved-yet") if text in page.text]


@pytest.mark.parametrize("body", [b"<script>alert(1)</script>\0\xff\xe2\x80\xae", b'{"<script>": "\\ud800\\u202e"}'])
def test_a_refused_body_is_hostile_text_on_the_page_and_in_the_download(source, operator, body):
    delivery = arrive(source, body, headers={"X-<script>": "<script>", "Content-Type": "text/html", SIGNATURE: None})
    path = f"/deliveries/{delivery.pk}/"
    for page in (operator.get(path), operator.post(path, {"reveal": "1"})):
        assert "&lt;script&gt;" in page.text and not any(bad in page.text for bad in ("<script>", "\0", "\u202e"))
    download = operator.post(f"{path}body/")
    assert (download.content, download["Content-Type"]) == (body, "application/octet-stream")
    assert download["Content-Disposition"].startswith("attachment") and "sandbox" in download["Content-Security-Policy"]
    assert {"delivery.download", "delivery.reveal"} <= set(AuditEntry.objects.values_list("action", flat=True))


def test_an_operator_accepts_a_stale_delivery_with_a_reason(source, operator):
    stale, forged = arrive(source, age=900), arrive(source, secret="guess")
    for delivery, reason in [(stale, " "), (forged, "Please")]:
        operator.post(f"/deliveries/{delivery.pk}/accept/", {"reason": reason})
    assert not Unread.objects.exists() and not source.recoveries.exists()
    page = operator.post(f"/deliveries/{stale.pk}/accept/", {"reason": "Our clock was off"}, follow=True)
    assert all(text in page.text for text in ("Accepted although stale", "Our clock was off", "First verdict"))
    assert Unread.objects.get().delivery == stale
    assert "Stale deliveries accepted" in operator.get(f"/sources/{source.pk}/").text


def test_a_doubtful_duplicate_is_found_and_made_an_event(source, operator):
    receive(source, pix("pix.charge.paid", 1), pix("pix.charge.paid", 2), event_id="reused")
    [doubtful] = operator.get("/deliveries/?doubtful=1").context["page"].rows
    assert "it may be a new event" in operator.get(f"/deliveries/{doubtful.pk}/").text
    page = operator.post(f"/deliveries/{doubtful.pk}/promote/", {"reason": "The provider confirmed"}, follow=True)
    assert "Verified, and read as event" in page.text and source.payments.count() == 2


def test_the_list_filters_by_verdict_and_groups_refusals_by_day(source, operator):
    good, stale, forged = arrive(source), arrive(source, age=900), arrive(source, secret="guess")
    for query, rows in [("", [forged, stale, good]), ("verdict=stale", [stale]), ("refused=1", [forged, stale])]:
        assert operator.get(f"/deliveries/?{query}").context["page"].rows == rows
    for days, verdict, count in [
        (0, "mismatch", 3),
        (2, "mismatch", 4),
        (2, "stale", 1),
        (9, "stale", 5),
        (0, "verified", 9),
    ]:
        source.tallies.create(hour=timezone.now() - timedelta(days), verdict=verdict, deliveries=count, dropped=1)
    groups = operator.get("/deliveries/").context["groups"]
    assert [(group.source, group.verdict, list(group.by_day.values()), group.dropped) for group in groups] == [
        ("konta", "mismatch", [0, 0, 0, 0, 3, 0, 2], 2),
        ("konta", "stale", [0, 0, 0, 0, 0, 0, 0], 1),
    ]
