from io import StringIO

import pytest
from django.core.management import call_command
from django.db import connection
from django.utils import timezone

from ingest.actions import sources
from ingest.actions.audit import Actor
from ingest.actions.errors import ActionError
from ingest.models.audit import AuditEntry
from ingest.models.sources import Source

SECRET = "whsec_sésamo"


@pytest.fixture
def command(db, tmp_path):
    def run(content, *words):
        (file := tmp_path / "secret").write_bytes(content)
        call_command("source", *words, "--secret-file", file, stdout=(said := StringIO()), stderr=said)
        return said.getvalue()

    return run


@pytest.mark.parametrize("saved", [SECRET, f"{SECRET}\n", f"{SECRET}\r\n", f"\ufeff{SECRET}\r\n"])
def test_a_secret_file_as_any_editor_saves_it_is_stored_encrypted_and_never_shown(command, saved):
    said = command(saved.encode(), "add", "main", "--provider", "mono")
    source = Source.objects.get()
    assert (list(source.active_secrets().values()), source.time_zone) == ([SECRET], "America/Bogota")
    assert "/webhooks/main" in said
    with connection.cursor() as cursor:
        cursor.execute("SELECT value FROM ingest_secret")
        assert "samo" not in f"{cursor.fetchall()} {said} {source.verifier()} {list(AuditEntry.objects.values())}"


@pytest.mark.parametrize(
    ("content", "name", "cause"),
    [
        (b"\n", "main", "empty"),
        (b"one\ntwo\n", "main", "one line"),
        (SECRET.encode("utf-16"), "main", "not UTF-8"),
        (b"x" * 1025, "main", "at most 1024"),
        (b"secret", "a/b", "part of its URL"),
        (b"secret", "taken", "already a source"),
    ],
)
def test_bad_input_is_named_and_adds_nothing(command, content, name, cause):
    sources.add_source(Actor.cli(), "taken", "mono", None)
    with pytest.raises(ActionError, match=cause):
        command(content, "add", name, "--provider", "mono")
    assert Source.objects.get().secrets.count() == 0


def test_a_doubtful_secret_is_kept_as_given_with_a_warning(command):
    command(b"whsec_first", "add", "main", "--provider", "mono")
    said = command(b"second \n", "add-secret", "main")
    assert "whitespace" in said and "start with whsec_" in said
    command(b"whsec_first", "add-secret", "main")
    assert list(Source.objects.get().active_secrets().values()) == ["second ", "whsec_first"]
    with pytest.raises(ActionError, match="The sources are: main"):
        command(b"third", "add-secret", "mian")


def test_a_source_keeps_from_one_to_ten_active_secrets(db):
    source = sources.add_source(Actor.cli(), "main", "minhakonta", "0")
    with pytest.raises(ActionError, match="only active secret"):
        sources.retire_secret(Actor.cli(), source.secrets.get(), timezone.now())
    for number in range(1, 10):
        sources.add_secret(Actor.cli(), source, str(number))
    with pytest.raises(ActionError, match="Retire one first"):
        sources.add_secret(Actor.cli(), source, "10")
