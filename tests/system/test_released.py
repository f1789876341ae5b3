"""Every later version must migrate, and read whole, the databases that released versions made."""

import gzip
import json
from importlib.metadata import version

import pytest
from django.apps import apps

from ingest.actions.backups import read_manifest
from ingest.demo import provider_api
from ingest.models.sources import Source
from recibo.embedded.servers import database_url
from tests.harness import wire
from tests.harness.environment import FOLDER
from tests.harness.installation import orm_on
from tests.harness.newcomer import sign_in
from tests.harness.waiting import wait_for
from tests.released.make import HERE, KEY, LISTS, PASSWORD, PAYOUT, first_changes


@pytest.mark.parametrize("suffix", ["zip", "json.gz", "txt"])
def test_this_version_has_its_database_and_surface_kept(suffix):
    assert (HERE / f"{version('recibo')}.{suffix}").exists(), "Run `uv run python -m tests.released.make`."


@pytest.mark.parametrize("backup", sorted(HERE.glob("*.zip")), ids=lambda path: path.stem)
def test_a_released_database_is_migrated_and_read_whole(backup, installation, postgresql_server):
    recorded = json.loads(gzip.decompress(backup.with_suffix(".json.gz").read_bytes()))
    database = f"released_{backup.stem.replace('.', '_')}"
    postgresql_server.create_database(database)
    installation.env["DATABASE_URL"] = database_url(FOLDER, database)
    installation.cli("restore", backup, "--key-file", installation.file("key", KEY))

    with orm_on(NAME=database):
        rows = read_manifest(backup).rows
        for model in apps.get_app_config("ingest").get_models():
            assert len(list(model._base_manager.all())) >= rows.get(model._meta.db_table, 0), model
        assert list(Source.objects.get(name="kept").active_secrets().values()) == [wire.SECRET]
        provider_api.disconnect()

    installation.start_web()
    installation.token = recorded["token"]
    for name in LISTS:
        fields = recorded[name][0].keys()  # A later version may add others.
        found = {row["id"]: {field: row[field] for field in fields} for row in installation.list(name)}
        assert found == {row["id"]: row for row in recorded[name]}
    for now, then in zip(first_changes(installation), recorded.get("changes", []), strict="changes" in recorded):
        assert {field: now[field] for field in then} == then
    assert sign_in(installation.http, "kept", PASSWORD)
    for name in LISTS:
        for row in recorded[name][::40]:
            assert installation.http.get(f"/{name}/{row['id']}/").status_code == 200

    # It goes on where it stopped: an old event is still a duplicate, and a new one gets ids of its own.
    installation.start_worker()
    assert [installation.send("kept", body) for body in (PAYOUT, PAYOUT | {"transaction_id": "new"})] == [200, 200]
    wait_for("the new payment", lambda: len(installation.list("payments", source="kept")) == 2)
    assert len(installation.list("events", source="kept", external_id="kept")) == 2
