"""Watches migrations run, and names what would break or block the release before them. docs/upgrades.md has the rules.

It asks PostgreSQL which locks each statement holds and which tables it reads, so empty tables are enough.
"""

import json
import re
import zipfile
from contextlib import nullcontext
from dataclasses import dataclass

from django.db import connection, transaction
from django.db.migrations import RunPython

from ingest.backend.migrating import Executor
from ingest.backend.pooling import NO_TRANSACTION
from tests.manual import ROOT

# Tables that only people add to, or that have a few rows. Any other may have millions.
SMALL = re.compile(
    r"(?!ingest_).*|ingest_(assignment|bookcheck|closing|contractfee|coverage|destination|differencecursor|explanation"
    r"|handler|installation|lastcheck|ledgerfile|link|note|outcome|proof|proposal|quarantine|rebuild|reconciliation\w*"
    r"|recovery|reprocessing|secret|source|token\w*|user\w*|worker)"
)
OURS = "relnamespace = current_schema()::regnamespace"
LOCKED = f"""
    SELECT relname FROM pg_locks JOIN pg_class ON pg_class.oid = relation WHERE pid = pg_backend_pid() AND {OURS}
    AND mode IN ('ShareLock', 'ShareRowExclusiveLock', 'ExclusiveLock', 'AccessExclusiveLock')
"""
READS = "SELECT relname, seq_scan + coalesce(idx_scan, 0) FROM pg_stat_xact_user_tables"
COLUMNS = f"""
    SELECT relname, attname, format_type(atttypid, atttypmod), attnotnull, atthasdef OR attidentity <> ''
    FROM pg_class JOIN pg_attribute ON attrelid = pg_class.oid
    WHERE {OURS} AND relkind = 'r' AND attnum > 0 AND NOT attisdropped
"""
# The unique indexes and the checks, without their names.
RULES = f"""
    SELECT relname, 'unique ' || regexp_replace(pg_get_indexdef(indexrelid), '.*? USING btree ', '')
    FROM pg_index JOIN pg_class ON pg_class.oid = indrelid WHERE indisunique AND {OURS}
    UNION SELECT relname, replace(pg_get_constraintdef(pg_constraint.oid), ' NOT VALID', '')
    FROM pg_constraint JOIN pg_class ON pg_class.oid = conrelid WHERE contype IN ('c', 'x') AND {OURS}
"""
CHANGES_ROWS = re.compile(r'(?:(?<!DO )(?<!FOR )(?<!KEY )\bUPDATE|\bDELETE FROM)\s+"?(ingest_\w+)', re.IGNORECASE)


def released():
    """The migrations of each release, oldest first."""
    manifests = []
    for backup in ROOT.glob("tests/released/*.zip"):
        with zipfile.ZipFile(backup) as archive:
            manifests.append({tuple(key) for key in json.loads(archive.read("manifest.json"))["migrations"]})
    # The database of 0.1.0 was made just before that release's last migration.
    return sorted((applied | {("ingest", "0003_filters_together")} for applied in manifests), key=len)


def ask(query):
    return connection.connection.execute(query).fetchall()


@dataclass
class Schema:
    columns: dict  # By table and name: the type, whether it is NOT NULL, and whether it has a default.
    rules: set

    @classmethod
    def now(cls):
        return cls({(table, name): rest for table, name, *rest in ask(COLUMNS)}, set(ask(RULES)))

    @property
    def tables(self):
        return {table for table, _ in self.columns}


class Watcher(Executor):
    """Call `release` when the database is as a release left it. What is applied from then on adds to `faults`."""

    def __init__(self):
        super().__init__(connection)
        self.previous, self.faults, self.seen = None, [], set()

    def release(self, state):
        """A column that no model names is not in use, so the release after that may drop it."""
        self.previous, self.seen = Schema.now(), set()
        models = state.apps.get_models(include_auto_created=True)
        self.used = {(model._meta.db_table, field.column) for model in models for field in model._meta.local_fields}
        self.used &= self.previous.columns.keys()

    def apply_migration(self, state, migration, *args, **options):
        self.name, self.existing = migration.name, Schema.now().tables
        return super().apply_migration(state, migration, *args, **options)

    def _persist(self, state, step, record):
        if not self.previous:
            return super()._persist(state, step, record)
        self.may_batch = not step.atomic and isinstance(step.operations[0], RunPython)
        with connection.execute_wrapper(self.watch):
            state = super()._persist(state, step, record)
        for fault in self.breakages(Schema.now()):
            if fault not in self.seen:
                self.seen.add(fault)
                self.faults.append(f"{self.name} {fault}")
        return state

    def watch(self, execute, sql, *rest):
        if NO_TRANSACTION.search(sql):
            return execute(sql, *rest)
        with nullcontext() if connection.in_atomic_block else transaction.atomic():
            before = dict(ask(READS))
            result = execute(sql, *rest)
            read = {table for table, scans in ask(READS) if scans > before.get(table, scans)} & self.existing
            locked = {table for (table,) in ask(LOCKED)} & self.previous.tables
        if locked and (big := sorted(table for table in read if not SMALL.fullmatch(table))):
            self.faults.append(f"{self.name} reads {big[0]} while it blocks {min(locked)}: {sql.strip()[:90]}")
        for table in set(CHANGES_ROWS.findall(sql)) & self.previous.tables:
            if not SMALL.fullmatch(table) and not (self.may_batch and "WHERE" in sql.upper()):
                self.faults.append(f"{self.name} changes rows of {table}, and not in batches")
        return result

    def breakages(self, now):
        tables = {table for table, _ in self.used}
        yield from (f"takes away table {table}" for table in tables - now.tables)
        tables &= now.tables
        yield from (f"takes away {table}.{name}" for table, name in self.used - now.columns.keys() if table in tables)
        added = {column for column in now.columns.keys() - self.previous.columns.keys() if column[0] in tables}
        for (table, name), (type, required, has_default) in now.columns.items():
            old_type, was_required, had_default = self.previous.columns.get((table, name), (type, False, False))
            if (table, name) in added and required and not has_default:
                yield f"adds {table}.{name}, which is neither nullable nor has a db_default"
            elif (table, name) in self.used:
                if type != old_type:  # Even longer text fails a prepared statement that returns it.
                    yield f"changes the type of {table}.{name}"
                if required > was_required or had_default > has_default:
                    yield f"requires a value in {table}.{name}"
        for table, rule in self.previous.rules - now.rules:
            if table in tables and rule.startswith("unique"):
                yield f"drops {table} {rule}, which an ON CONFLICT may name"
        for table, rule in now.rules - self.previous.rules:
            if table in tables and not any((table, word) in added for word in re.findall(r"\w+", rule)):
                yield f"adds {table} {rule}, which the rows of the previous version may not obey"
