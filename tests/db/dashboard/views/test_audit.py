import re

import pytest
from django.conf import settings
from django.db import IntegrityError, transaction

from dashboard.audit.text import ACTIONS
from ingest.actions import people
from ingest.actions.audit import Actor, record
from ingest.models.audit import AuditEntry
from tests.db.dashboard.routes import client_of
from tests.histories import make_source


@pytest.fixture
def entry(db):
    record(Actor("other", "api"), "token.add")
    return record(Actor("night", "cli"), "source.add", make_source(), "=1+1 for 529.982.247-25 \0", note=["\ud800"])


@pytest.mark.parametrize("change", [lambda rows: rows.update(reason=""), lambda rows: rows.delete()])
def test_the_database_refuses_to_change_an_entry(entry, change):
    with pytest.raises(IntegrityError, match="append-only"), transaction.atomic():
        change(AuditEntry.objects.all())


@pytest.mark.parametrize("query", [{"actor": "night"}, {"action": "source.add"}, {"via": "cli"}, {"subject": "pix"}])
def test_the_page_filters(entry, query):
    assert client_of("operator").get("/audit/", query).context["page"].rows == [entry]


def test_a_reason_is_masked(entry):
    for path in ("/audit/", f"/audit/{entry.pk}/"):
        assert "=1+1 for •••25" in client_of("finance").get(path).text


def test_the_export_follows_the_filter_and_is_itself_audited(transactional_db, entry):
    text = b"".join(client_of("finance").get("/audit/export/", {"actor": "night", "format": "csv"})).decode()
    assert len(text.splitlines()) == 2
    assert "'=1+1 for •••25" in text
    assert AuditEntry.objects.filter(actor="finance", action__contains="export").exists()


EXPORTS = {
    "/audit/export/": "Exported the audit record",
    "/events/export/": "Exported events",
    "/payments/export/": "Exported payments",
    "/statement/export/": "Exported the statement",
    "/sources/{source}/event-ids/": "Exported unverified Event-Ids",
}


@pytest.mark.parametrize(("path", "shown"), EXPORTS.items())
def test_an_export_is_recorded_in_words_and_a_refused_one_is_not(entry, path, shown):
    client, path = client_of("admin"), path.format(source=entry.subject_id)
    exports = AuditEntry.objects.filter(action__endswith=".export")
    assert client.post(f"{path}?format=pdf").status_code == 400
    assert not exports.exists()
    assert client.post(path).status_code == 200
    assert [ACTIONS.get(export.action) for export in exports] == [shown]


def test_a_document_number_in_an_exports_filter_stays_out_of_the_record(entry):
    client_of("finance").get("/audit/export/", {"subject": "529.982.247-25"})
    assert AuditEntry.objects.get(action="audit.export").details == {"filters": {"subject": "•••25"}}


def test_every_action_that_is_recorded_has_words():
    code = "".join(
        file.read_text() for top in ("ingest", "dashboard") for file in (settings.ASSETS / top).rglob("*.py")
    )
    recorded = set(re.findall(r'\brecord\(\s*[\w.()]+, "(\w+\.\w+)"', code))
    assert "source.add" in recorded
    assert recorded - set(ACTIONS) == set()


def test_an_entry_links_to_its_subject(entry):
    assert f'href="/sources/{entry.subject_id}/"' in client_of("operator").get("/audit/").text


def test_a_subject_is_a_link_only_for_a_role_that_may_open_it(admin, finance):
    clerk = people.add_user(Actor.cli(), "clerk", "support", None, "clerk@example.com")
    for path in ("/audit/", f"/audit/{AuditEntry.objects.get(action='user.add').pk}/"):
        assert [f'href="/users/{clerk.pk}/"' in client.get(path).text for client in (admin, finance)] == [True, False]
