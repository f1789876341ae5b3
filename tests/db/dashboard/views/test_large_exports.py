import io
import threading
from datetime import timedelta

import openpyxl
import pytest
from django.db import connection
from django.utils import timezone

from dashboard.common import exporting
from dashboard.exports import writing
from ingest.actions import exports
from ingest.models.audit import AuditEntry
from ingest.models.exports import Export, ExportPart
from ingest.models.people import User
from tests import jobs
from tests.db.dashboard.routes import client_of
from tests.histories import make_source, receive
from tests.ledgers import paid

pytestmark = pytest.mark.django_db

CPF = "529.982.247-25"
BROWSER = {"Accept": "text/html,*/*"}
CSV = "/payments/export/?format=csv&readable=1&sort=-amount"


@pytest.fixture(autouse=True)
def source(db, monkeypatch):
    monkeypatch.setattr(exporting, "MOST_AT_ONCE", 1)
    monkeypatch.setattr(exports, "PART", 100)
    monkeypatch.setattr(exports, "HEARTBEAT", 600)  # Its connection could not see the test's transaction.
    receive(source := make_source(), paid(1, counterparty_name=f"Ana {CPF}"), paid(2, amount=5_000_000))
    return source


@pytest.fixture
def finance():
    return client_of("finance", headers=BROWSER | {"Accept-Language": "pt-BR"})


def work():
    return jobs.advance("export", timezone.now())


def test_a_large_export_is_the_small_ones_file_made_by_a_job_for_its_requester_alone(finance, monkeypatch):
    page = finance.get(CSV)["Location"]
    assert finance.get(CSV)["Location"] == page == finance.get(f"{page}file/")["Location"]
    assert f"{page}file/" not in finance.get(page).text
    assert work() and not work()
    assert f"{page}file/" in finance.get("/exports/").text
    download = finance.get(f"{page}file/")
    content = download.getvalue()
    assert int(download["Content-Length"]) == len(content) > 2 * exports.PART
    assert b"Liquidado" in content and CPF.encode() not in content
    assert sorted(AuditEntry.objects.values_list("action", flat=True).filter(action__contains="export")) == [
        *("export.download", "payment.export", "payment.export")
    ]
    admin = client_of("admin", headers=BROWSER)
    admin.post(f"{page}remove/")
    assert (admin.get(page).status_code, admin.get(f"{page}file/").status_code, Export.objects.count()) == (404, 404, 1)
    monkeypatch.setattr(exporting, "MOST_AT_ONCE", 2)
    assert finance.get(CSV).content == content


@pytest.mark.parametrize("path", ["events", "journal", "audit", "statement/deviations", "expectations", "differences"])
def test_each_export_can_be_made_by_a_job(path, finance):
    user, asked = User.objects.get(), {"query": "format=xlsx&readable=1", "language": "en", "time_zone": "UTC"}
    export = exports.request(user, "file.xlsx", timezone.now(), path=f"/{path}/export/", **asked)
    work()
    assert openpyxl.load_workbook(io.BytesIO(finance.get(f"/exports/{export.pk}/file/").getvalue())).active["A1"].value


def test_it_holds_only_the_requesters_sources_and_is_lost_with_their_access(source, finance):
    receive(other := make_source("other"), paid(3))
    User.objects.update(scope=[source.pk])
    file = finance.get(CSV)["Location"] + "file/"
    work()
    content = finance.get(file).getvalue()
    assert b"order-2" in content and b"order-3" not in content
    for change in ({"scope": [other.pk]}, {"scope": None, "role": "support"}):
        User.objects.update(**change)
        assert finance.get(file).status_code == 404


def test_a_job_makes_nothing_for_someone_who_was_disabled_meanwhile(finance):
    finance.get(CSV)
    User.objects.update(is_active=False)
    work()
    assert Export.objects.get().error and not ExportPart.objects.exists()


def test_it_is_kept_for_a_day_or_until_an_erasure(finance):
    page, now = finance.get(CSV)["Location"], timezone.now()
    work()
    exports.expire(now + timedelta(hours=23))
    assert finance.get(f"{page}file/").status_code == 200
    exports.discard_all()
    assert not ExportPart.objects.exists() and f"{page}file/" not in finance.get(page).text
    exports.expire(now + timedelta(hours=25))
    assert finance.get(page).status_code == 404


def test_an_erasure_during_the_job_leaves_no_file(finance, monkeypatch):
    def erased_meanwhile(*given, write=writing.write):
        yield from write(*given)
        exports.discard_all()

    monkeypatch.setattr(writing, "write", erased_meanwhile)
    finance.get(CSV)
    work()
    assert not (ExportPart.objects.exists() or Export.objects.get().is_ready)


def test_users_take_turns_and_a_job_that_keeps_dying_is_given_up(finance):
    first, _second = (finance.get(f"{CSV}&source={name}")["Location"] for name in ("pix", ""))
    theirs = client_of("admin", headers=BROWSER).get(CSV)["Location"]
    assert {f"/exports/{one.pk}/" for one in exports.due()} == {first, theirs}
    Export.objects.update(attempts=3, leased_until=timezone.now() + timedelta(seconds=30))
    assert not work()
    Export.objects.update(leased_until=timezone.now())
    work()
    assert Export.objects.filter(error=exports.GAVE_UP).count() == 2


def test_a_program_gets_its_file_from_the_same_address_whatever_its_size(monkeypatch):
    program = client_of("finance")
    streams = [program.get("/payments/export/") for _ in range(2)]
    monkeypatch.setattr(exporting.time, "sleep", lambda _: work())
    third = program.get("/payments/export/")  # Both streams are taken, so a job makes it.
    assert len({one.getvalue() for one in (*streams, third)}) == Export.objects.count() == 1
    assert program.get("/payments/export/?format=xlsx").getvalue()[:2] == b"PK"  # No worker runs jobs, so at once.
    assert Export.objects.count() == 1


def test_a_program_is_sent_on_before_a_front_would_cut_it_off(monkeypatch):
    monkeypatch.setattr(exporting, "_jobs_run", lambda: True)
    monkeypatch.setattr(exporting, "PATIENCE", 0)
    program = client_of("finance")
    first = program.get("/payments/export/?format=xlsx")
    second = program.get(first["Location"])
    assert (first.status_code, second.status_code) == (303, 303) and first["Location"] != second["Location"]
    work()
    assert program.get(second["Location"]).getvalue()[:2] == b"PK"


@pytest.mark.slow
@pytest.mark.django_db(transaction=True)
def test_progress_shows_while_the_job_runs_and_cancelling_stops_it(finance, monkeypatch):
    def endless(export, progress):
        progress.rows, progress.done = 9, 4
        while not Export.objects.filter(done=4).exists():
            yield b""
        assert 'value="4" max="9"' in finance.get(page).text
        finance.post(f"{page}remove/")
        cancelled.append(True)
        while True:
            yield b""

    monkeypatch.setattr(exports, "HEARTBEAT", 0.01)
    monkeypatch.setattr(writing, "write", endless)
    page, cancelled = finance.get(CSV)["Location"], []
    work()
    assert cancelled and not Export.objects.exists()


@pytest.mark.slow
@pytest.mark.django_db(transaction=True)
def test_whoever_waits_for_a_turn_holds_no_connection(finance, monkeypatch):
    class Taken(threading.Semaphore):
        def acquire(self, timeout):
            held.append(connection.connection)
            return False

    held = []
    monkeypatch.setattr(exporting, "_turns", Taken())
    answer = finance.get(CSV)
    assert (answer.status_code, answer["Retry-After"], held) == (503, "10", [None])
