"""What must hold of the database before a command works on it."""

from django.db import connection
from django.db.migrations.executor import MigrationExecutor

from ingest.actions.refusal import Refusal

OLDEST_POSTGRESQL = 15


def require_ready() -> None:
    from ingest.actions.keys import require_right_key  # Models cannot be imported before Django is set up.

    require_migrated()
    require_right_key()


def require_supported_server() -> None:
    major = connection.pg_version // 10_000  # type: ignore[attr-defined]
    if major < OLDEST_POSTGRESQL:
        raise Refusal(f"This is PostgreSQL {major}. Recibo needs {OLDEST_POSTGRESQL} or later: upgrade the server.")


def require_migrated() -> None:
    executor = MigrationExecutor(connection)
    if executor.migration_plan(executor.loader.graph.leaf_nodes()):
        raise Refusal("The database is not migrated to this version of Recibo. Run `recibo migrate`.")


def describe_outage(error: Exception) -> str:
    cause = str(error).strip().partition("\n")[0]
    return f"PostgreSQL cannot be used ({cause}). Check that it is running, and that DATABASE_URL is right."
