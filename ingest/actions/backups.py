"""A backup is a zip file: each table in PostgreSQL's COPY format, and a manifest of the migrations that shaped them.

Unlike pg_dump's output it needs no client programs, and restores on an older PostgreSQL than the one that made it.
It never holds the key.
"""

import io
import json
import os
import tempfile
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass
from datetime import datetime
from pathlib import Path
from typing import IO, Any

from django.db import connection, transaction
from django.db.migrations.executor import MigrationExecutor
from django.db.migrations.recorder import MigrationRecorder
from psycopg.sql import SQL, Composed, Identifier

from ingest.actions import secret_key
from ingest.actions.audit import Actor, record
from ingest.actions.errors import ActionError
from ingest.backend import migrating
from ingest.models.installation import Installation

FORMAT = 1
MANIFEST = "manifest.json"
CHUNK = 1 << 20
NOT_KEPT = {
    "django_migrations",
    "django_session",
    "ingest_export",
    "ingest_exportpart",
    "ingest_worker",
    "recibo_cache",
}
FILLED_BY_MIGRATING = {"auth_permission", "django_content_type", Installation._meta.db_table}

COLUMNS = """
SELECT relname, array_agg(attname::text ORDER BY attnum)
FROM pg_class JOIN pg_attribute ON attrelid = pg_class.oid
WHERE relkind = 'r' AND relnamespace = current_schema()::regnamespace
  AND attnum > 0 AND NOT attisdropped AND attgenerated = ''
GROUP BY relname ORDER BY relname
"""
SEQUENCES = "SELECT sequencename, last_value FROM pg_sequences WHERE schemaname = current_schema() AND last_value > 0"


@dataclass(frozen=True)
class Manifest:
    format: int
    made_at: str
    key_fingerprint: str
    migrations: list[list[str]]
    columns: dict[str, list[str]]
    rows: dict[str, int]
    sequences: dict[str, int]


def back_up(path: Path, actor: Actor, now: datetime) -> Manifest:
    """Write the database as of one moment, while everything keeps running. The file appears whole or not at all."""
    if path.exists():
        raise ActionError(f"{path} exists already. Choose another name.")
    if not path.parent.is_dir():
        raise ActionError(f"The folder {path.parent} does not exist.")
    if Installation._meta.db_table not in _columns():
        raise ActionError("This database holds nothing of Recibo's. Check DATABASE_URL and RECIBO_DATA_DIR.")
    with tempfile.NamedTemporaryFile(dir=path.parent, prefix=f".{path.name}.", delete=False) as draft:
        try:
            manifest = _write(draft, now)
            draft.flush()
            os.fsync(draft.fileno())
            os.rename(draft.name, path)
        finally:
            Path(draft.name).unlink(missing_ok=True)
    record(actor, "backup.make", file=str(path))
    return manifest


def read_manifest(path: Path) -> Manifest:
    with _opened(path) as archive:
        fields = json.loads(archive.read(MANIFEST))
        if not isinstance(fields, dict) or "format" not in fields:
            raise ValueError("its manifest is another program's")
        known = MigrationExecutor(connection).loader.graph.nodes
        if fields["format"] > FORMAT or any(tuple(migration) not in known for migration in fields["migrations"]):
            raise ActionError(f"{path} was made by a later version of Recibo. Upgrade, then restore it.")
        return Manifest(**fields)


def restore(path: Path, key: str | None, actor: Actor, now: datetime) -> Manifest:
    """Fill an empty database and migrate it to this version. `key` is the backup's, or None if that is lost.

    The backup's secrets end up encrypted with this installation's key. A damaged file loads no row.
    """
    manifest = read_manifest(path)
    if key is not None and secret_key.fingerprint(key) != manifest.key_fingerprint:
        raise ActionError(
            f"{path} was made under another key. Name a file that holds that key with --key-file, "
            "or, if it is lost for good, restore everything but the secrets with --key-lost."
        )
    _require_empty(manifest)
    _migrate({(app, name) for app, name in manifest.migrations})
    with _opened(path) as archive, transaction.atomic():
        _load(archive, manifest)
    _migrate(set(MigrationExecutor(connection).loader.graph.nodes))
    with transaction.atomic():
        secret_key.adopt(key, now)
        record(actor, "backup.restore", file=str(path), made_at=manifest.made_at, key_lost=key is None)
    _query("ANALYZE")
    return manifest


def _write(file: IO[bytes], now: datetime) -> Manifest:
    with transaction.atomic(), zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        _query("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ, READ ONLY")
        _query("SET LOCAL statement_timeout = 0; SET LOCAL DateStyle = ISO")
        if migrating.steps_done(connection).exists():
            raise ActionError("A migration is under way, or was interrupted. Let `recibo migrate` finish first.")
        columns = _columns()
        rows = {table: _write_table(archive, table, names) for table, names in columns.items()}
        manifest = Manifest(
            format=FORMAT,
            made_at=now.isoformat(timespec="seconds"),
            key_fingerprint=Installation.objects.values_list("key_fingerprint", flat=True).get(),
            migrations=sorted(map(list, MigrationRecorder(connection).applied_migrations())),
            columns=columns,
            rows=rows,
            sequences=dict(_query(SEQUENCES)),
        )
        archive.writestr(MANIFEST, json.dumps(asdict(manifest), indent=1))
    return manifest


def _write_table(archive: zipfile.ZipFile, table: str, columns: list[str]) -> int:
    member: Any = archive.open(f"tables/{table}", "w", force_zip64=True)
    with connection.cursor() as cursor, io.BufferedWriter(member, CHUNK) as file, connection.wrap_database_errors:
        with cursor.copy(_copy(table, columns, "TO STDOUT")) as copy:
            file.writelines(copy)
        return cursor.rowcount


def _load(archive: zipfile.ZipFile, manifest: Manifest) -> None:
    _query("SET LOCAL statement_timeout = 0")
    _query(SQL("TRUNCATE {} CASCADE").format(SQL(", ").join(map(Identifier, manifest.columns))))
    for table, columns in manifest.columns.items():
        with (
            archive.open(f"tables/{table}") as file,
            connection.cursor() as cursor,
            connection.wrap_database_errors,
            cursor.copy(_copy(table, columns, "FROM STDIN")) as copy,
        ):
            while chunk := file.read(CHUNK):
                copy.write(chunk)
    for sequence, value in manifest.sequences.items():
        _query("SELECT setval(quote_ident(%s), %s)", [sequence, value])


def _require_empty(manifest: Manifest) -> None:
    advice = "Restore into a new database, or set RECIBO_DATA_DIR to a new folder."
    for table in _columns().keys() - FILLED_BY_MIGRATING:
        if _query(SQL("SELECT 1 FROM {} LIMIT 1").format(Identifier(table))):
            raise ActionError(f"This database holds data, and restoring never overwrites any. {advice}")
    applied = MigrationRecorder(connection).applied_migrations()
    if any([app, name] not in manifest.migrations for app, name in applied if app != migrating.STEPS):
        raise ActionError(f"This database is migrated past the backup's version. {advice}")


def _migrate(wanted: set[tuple[str, str]]) -> None:
    executor = migrating.Executor(connection)
    leaves = executor.loader.graph.leaf_nodes()
    plan = [step for step in executor.migration_plan(leaves) if (step[0].app_label, step[0].name) in wanted]
    executor.migrate(leaves, plan)


@contextmanager
def _opened(path: Path) -> Iterator[zipfile.ZipFile]:
    try:
        with zipfile.ZipFile(path) as archive:
            yield archive
    except (zipfile.BadZipFile, zlib.error, EOFError, KeyError, TypeError, ValueError) as error:
        raise ActionError(f"{path} is damaged, or is not a backup of Recibo ({error}).") from None


def _columns() -> dict[str, list[str]]:
    return {table: columns for table, columns in _query(COLUMNS) if table not in NOT_KEPT}


def _copy(table: str, columns: list[str], direction: str) -> Composed:
    return SQL("COPY {} ({}) {}").format(Identifier(table), SQL(", ").join(map(Identifier, columns)), SQL(direction))


def _query(statement: str | Composed, parameters: list[Any] | None = None) -> list[Any]:
    with connection.cursor() as cursor:
        cursor.execute(statement if isinstance(statement, str) else statement.as_string(), parameters)
        return cursor.fetchall() if cursor.description else []
