"""Walks every route as people and tokens that have one source. A new route or table is picked up by itself.

A leaked count or total names nothing. So what an admin sees must not change at all when another source comes to exist.
"""

import re
from difflib import unified_diff
from io import BytesIO
from zipfile import ZipFile

import pytest
from django.apps import apps
from django.db import connection, transaction
from django.utils import timezone

from dashboard.common.access import granted
from ingest import scope
from ingest.actions.audit import Actor
from ingest.actions.tokens import add_token
from ingest.models.destinations import Destination
from ingest.models.exports import Export
from ingest.models.people import Role, User
from ingest.models.workers import Worker
from ingest.rules.handling import FORWARD
from tests import sources
from tests.db.dashboard.routes import client_of, routes
from tests.ledgers import reconcile
from tests.runs import make_handler

pytestmark = [pytest.mark.django_db, pytest.mark.slow]

OWN, OTHER, NOBODY = 500_001, 700_001, 900_001  # The first id that each has in every table.
TABLES = list(apps.get_app_config("ingest").get_models())
ROUTES = [
    route for route in routes() if (route.permission or route.token_permission) and route.pattern != "api/v1/schema"
]
DAYS = "since=2026-11-01&until=2026-11-30"
QUERIES = [
    *(f"/statement/{page}?{DAYS}" for page in ("", "export/", "deviations/", "deviations/export/")),
    *(f"/api/v1/statement?{DAYS}", f"/statement/export/?{DAYS}&format=xlsx", "/attention/?show=mine"),
    *(f"/{page}?source=faraway" for page in ("", "payments/", "statement/", "api/v1/changes", "api/v1/events")),
    *("/api/v1/payments?q=529.982.247-25", "/payments/?q=maria", "/events/?type=PIX.FAR", "/runs/?status=failed"),
    *("/events/?provider_status=FARAWAY", "/deliveries/?refused=1", "/journal/?external_id=order-1"),
    "/statement/closings/new/?source=own&through=2026-12-01",
]
SEARCHES = ["order-1", "maria", "529.982.247-25", "100.00", "faraway-6", f"#{OTHER}"]
TRACE = re.compile(r"(?i)faraway|\b7000\d\d\b")
REASON = {"reason": "Why not"}
RANDOM = re.compile(r"[A-Za-z0-9]{64}|/search/\w+/|<dcterms.*</dcterms:modified>|.*,audit\.export,.*")


def number_rows_from(first):
    with connection.cursor() as cursor:
        cursor.execute("SELECT sequencename FROM pg_sequences WHERE sequencename LIKE 'ingest%'")
        for (sequence,) in cursor.fetchall():
            cursor.execute(f"ALTER SEQUENCE {sequence} RESTART WITH {first}")  # Unlike setval, this is rolled back.


@pytest.fixture
def own(monkeypatch):
    now = timezone.now()
    monkeypatch.setattr(timezone, "now", lambda: now)
    number_rows_from(OWN)
    forward = make_handler(f"{FORWARD}erp", ["pix.charge.*"])
    Destination.objects.create(handler=forward, url="http://127.0.0.1/never-called", secret="whsec_c2VjcmV0")
    make_handler()
    Worker.objects.create(name="w", host="here", pid=1, handlers=["credit"], started_at=now, seen_at=now)
    return sources.fill("own")


def add_other(own):
    number_rows_from(OTHER)
    other = sources.fill("faraway")
    reconcile("external_id,amount\nfaraway-9,1.00\n", own, other, period=sources.NOVEMBER)


def visitor(role, limit):
    """Both a user and a token."""
    User.objects.create(username=role, role=role, scope=limit)
    secret = add_token(Actor.cli(), role, role, limit)
    client = client_of(role, raise_request_exception=False, headers={"Authorization": f"Bearer {secret}"})
    client.get("/api/v1/status")  # Its last use is listed.
    return client


def text_of(body):
    if body.startswith(b"PK"):  # A workbook, or a dispute's file.
        with ZipFile(BytesIO(body)) as archive:
            body = b"".join(map(archive.read, archive.namelist()))
    return body.decode(errors="replace")


def answer(client, path, data=None):
    """Leaves nothing behind, not even an audit entry."""
    with transaction.atomic():
        response = client.get(path) if data is None else client.post(path, data, follow=path == "/search/")
        text = RANDOM.sub("", text_of(b"".join(response)))
        transaction.set_rollback(True)
    return response.status_code, text


def walk(client, role):
    may = granted(role, [OWN])
    paths = [route.path(OWN) for route in ROUTES if (route.permission or route.token_permission) in may]
    paths = [path for path in paths if not re.match("/accounts/.", path)]  # allauth's pages hold random keys.
    pages = {path: answer(client, path) for path in dict.fromkeys([*paths, "/destinations/new/", *QUERIES])}
    return pages | {text: answer(client, "/search/", {"q": text}) for text in SEARCHES}


def test_another_source_changes_nothing_for_an_admin_and_no_role_finds_a_trace_of_it(own):
    clients = {role: visitor(role, [own.pk]) for role in Role.values}
    before = walk(clients["admin"], "admin")
    add_other(own)
    after = {role: walk(client, role) for role, client in clients.items()}
    changed = {
        path: "\n".join(unified_diff(before[path][1].splitlines(), text.splitlines(), n=0))
        for path, (status, text) in after["admin"].items()
        if (status, text) != before[path]
    }
    traces = [
        (role, path, status)
        for role, pages in after.items()
        for path, (status, text) in pages.items()
        if status >= 500 or (TRACE.search(text) and not TRACE.search(path))
    ]
    assert not changed and not traces, (traces, changed)
    for path in ("/payments/", "/payments/export/", "/journal/export/", "/api/v1/payments", "maria", "/differences/"):
        assert "order-1" in before[path][1], path


def test_a_row_of_another_source_is_as_absent_as_one_that_never_existed(own):
    scoped, whole = visitor("admin", [own.pk]), client_of("finance")
    User.objects.filter(username="finance").update(role="admin")
    whole.defaults["HTTP_AUTHORIZATION"] = f"Bearer {add_token(Actor.cli(), 'all', 'admin')}"
    add_other(own)
    found = 0
    for route in (route for route in ROUTES if "<int:" in route.pattern):
        status = answer(scoped, route.path(OTHER))[0]
        assert status in (403, 404, 405), route.pattern
        status = answer(scoped, route.path(OTHER), REASON)[0]
        assert status in (403, 404, 405) or status == answer(scoped, route.path(NOBODY), REASON)[0], route.pattern
        found += route.pattern.endswith(("pk>/", "pk>")) and answer(whole, route.path(OTHER))[0] == 200
    assert found >= 12


def test_the_other_source_has_rows_in_every_table_and_none_is_in_scope(own):
    def rows():
        return {model: set(model._base_manager.values_list("pk")) for model in limited}

    limited = [model for model in TABLES if scope.rule_of(model) not in [(scope.SHARED,), (scope.HIDDEN,)]]
    with scope.limited_to([own.pk]):
        seen = rows()
    add_other(own)
    assert [model.__name__ for model in limited if not seen[model]] == [], "Add rows in tests/sources.py."
    assert [model for model, pks in rows().items() if len(pks) <= len(seen[model])] == []
    with scope.limited_to([own.pk]):
        assert rows() == seen
    for export in Export.objects.all():  # Each was made by a job.
        content = b"".join(export.parts.values_list("content", flat=True))
        assert (b"own-6" in content, b"faraway" in content) == (export.scope == [own.pk], export.scope != [own.pk])
