import json
import os
import stat
import threading
import zipfile

import pytest
from django.apps import apps
from django.core.management import call_command
from django.db import connection
from django.db.migrations.recorder import MigrationRecorder
from django.utils import timezone

from ingest.actions import backups, secret_key, sources
from ingest.actions.audit import Actor
from ingest.actions.errors import ActionError
from ingest.models.audit import AuditEntry
from ingest.models.deliveries import Delivery
from ingest.models.events import Event
from ingest.models.sources import Secret, Source
from tests.harness import wire
from tests.harness.environment import SECRET_KEY
from tests.harness.installation import orm_on
from tests.histories import pix, receive

ACTOR = Actor.cli()


@pytest.fixture
def source(transactional_db):
    secret_key.require_right_key()
    source = sources.add_source(ACTOR, "konta", "minhakonta", wire.SECRET)
    receive(source, pix("pix.payout.confirmed", 1), bytes(range(256)) + b"\n\\.\n")
    return source


@pytest.fixture
def backup(source, tmp_path):
    backups.back_up(tmp_path / "backup.zip", ACTOR, timezone.now())
    return tmp_path / "backup.zip"


def restore(path, key=SECRET_KEY):
    return backups.restore(path, key, ACTOR, timezone.now())


def everything():
    models = set(apps.get_app_config("ingest").get_models()) - {AuditEntry}
    return {model: list(model._base_manager.order_by("pk").values()) for model in models}


def altered(backup, name, change):
    target = backup.with_name("altered.zip")
    with zipfile.ZipFile(backup) as original, zipfile.ZipFile(target, "w") as copy:
        for member in original.namelist():
            copy.writestr(member, change(original.read(member)) if member == name else original.read(member))
    return target


@pytest.mark.slow
def test_a_round_trip_keeps_every_row_and_goes_on_numbering(source, backup, new_database):
    before = everything()
    assert stat.S_IMODE(backup.stat().st_mode) == 0o600
    with zipfile.ZipFile(backup) as archive:
        content = b"".join(map(archive.read, archive.namelist()))
    assert SECRET_KEY.encode() not in content
    assert wire.SECRET.encode() not in content
    with orm_on(NAME=new_database):
        restore(backup)
        assert everything() == before
        assert AuditEntry.objects.latest("id").action == "backup.restore"
        receive(source, pix("pix.payout.confirmed", 2))
        assert Event.objects.count() == 3


@pytest.mark.slow
def test_a_backup_is_of_one_moment(source, tmp_path, new_database, monkeypatch):
    write_table = backups._write_table

    def deliver():
        receive(source, pix("pix.payout.confirmed", Delivery.objects.count() + 10))
        connection.close()

    def write_while_deliveries_arrive(archive, table, columns):
        if table in ("ingest_delivery", "ingest_event"):
            (thread := threading.Thread(target=deliver)).start()
            thread.join()
        return write_table(archive, table, columns)

    before = everything()
    monkeypatch.setattr(backups, "_write_table", write_while_deliveries_arrive)
    backups.back_up(tmp_path / "backup.zip", ACTOR, timezone.now())
    assert Event.objects.count() == 4
    with orm_on(NAME=new_database):
        restore(tmp_path / "backup.zip")
        assert everything() == before


@pytest.mark.slow
def test_a_backup_of_an_earlier_version_is_migrated(backup, new_database):
    def earlier(text):
        manifest = json.loads(text)
        manifest["migrations"].remove(["sessions", "0001_initial"])
        return json.dumps(manifest)

    applied = MigrationRecorder(connection).applied_migrations().keys()
    with orm_on(NAME=new_database):
        restore(altered(backup, backups.MANIFEST, earlier))
        assert MigrationRecorder(connection).applied_migrations().keys() == applied
        assert Event.objects.count() == 2


def test_nothing_is_ever_overwritten(backup):
    before = everything()
    with pytest.raises(ActionError, match="exists already"):
        backups.back_up(backup, ACTOR, timezone.now())
    with pytest.raises(ActionError, match="holds data"):
        restore(backup)
    assert everything() == before
    assert os.listdir(backup.parent) == [backup.name]


@pytest.mark.slow
def test_a_file_that_cannot_be_restored_is_named_and_loads_no_row(backup, new_database):
    def saved(content):
        backup.with_name("bad").write_bytes(content)
        return backup.with_name("bad")

    stored = altered(backup, "", None).read_bytes()
    with orm_on(NAME=new_database):
        for content in (b"", b"SELECT 1;", stored[:-100], stored.replace(b"\tminhakonta\t", b"\tminhak0nta\t")):
            with pytest.raises(ActionError, match="is damaged, or is not a backup"):
                restore(saved(content))
        with pytest.raises(ActionError, match="later version"):
            restore(altered(backup, backups.MANIFEST, lambda text: text.replace(b"0001_initial", b"9999_later")))
        with pytest.raises(ActionError, match="another key"):
            restore(backup, "another key")
        assert not Delivery.objects.exists()
        restore(backup)
        assert Delivery.objects.count() == 2


def test_a_backup_made_with_the_wrong_key_at_hand_says_so(source, tmp_path, settings, capsys):
    settings.SECRET_KEY = "another" * 10
    call_command("backup", tmp_path / "backup.zip")
    said = capsys.readouterr()
    assert ("Keep a copy" in said.out, "which is not the one in" in said.err) == (False, True)


@pytest.mark.slow
def test_without_its_key_everything_but_the_secrets_is_restored(backup, new_database, settings):
    settings.SECRET_KEY = "new" * 20
    with orm_on(NAME=new_database):
        restore(backup, None)
        secret_key.require_right_key()
        assert Event.objects.count() == 2
        assert Source.objects.get().active_secrets() == {}
        assert Secret.objects.get().value != wire.SECRET
