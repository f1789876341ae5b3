from recibo.embedded.servers import database_url
from recibo.management.doctor_checks import CHECKS
from tests.harness.waiting import wait_for


def doctor(installation, **env):
    done = installation.cli("doctor", check=False, env=env)
    assert done.stderr == ""
    lines = [line.split(maxsplit=2) for line in done.stdout.splitlines()]
    return done.returncode, {name: f"{outcome} {text}" for outcome, name, text in lines}


def test_it_passes_a_sound_installation_and_names_each_cure(isolated_installation):
    installation = isolated_installation
    installation.start_worker("--heartbeat-file", heartbeat := installation.folder / "heartbeat")
    wait_for("the worker", heartbeat.exists)
    status, found = doctor(installation)
    assert list(found) == list(CHECKS)
    assert (status, {text.split()[0] for text in found.values()}) == (0, {"ok"}), found

    installation.worker.stop()
    installation.redis.stop()
    status, found = doctor(installation, RECIBO_SECRET_KEY="another" * 10)
    assert status == 1
    assert [name for name, text in found.items() if text.startswith("FAIL")] == ["key", "redis", "workers"]
    assert "RECIBO_SECRET_KEY" in found["key"]
    assert "REDIS_URL" in found["redis"]
    assert "recibo worker" in found["workers"]

    installation.postgresql.create_database("empty")
    _, found = doctor(installation, DATABASE_URL=database_url(installation.folder, "empty"))
    assert "recibo migrate" in found["migrations"]
    assert found["workers"].startswith("?")

    installation.postgresql.stop()
    status, found = doctor(installation)
    assert (status, "DATABASE_URL" in found["database"], found["key"][0]) == (1, True, "?")
