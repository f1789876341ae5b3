"""What must hold of the database before a command works on it."""

from django.db import NotSupportedError, connection
from django.db.migrations.executor import MigrationExecutor

from ingest.actions.errors import ActionError

OLDEST_POSTGRESQL = 15


def require_ready() -> None:
    from ingest.actions.secret_key import require_right_key  # Models cannot be imported before Django is set up.

    require_migrated()
    require_right_key()


def require_supported_server() -> None:
    too_old = ActionError(f"This PostgreSQL is too old. Recibo needs {OLDEST_POSTGRESQL} or later: upgrade the server.")
    try:
        connection.ensure_connection()
    except NotSupportedError:  # Too old even for Django.
        raise too_old from None
    with connection.cursor() as cursor:
        cursor.execute(
            "SELECT current_setting('server_version_num')::int / 10000, current_setting('server_encoding'),"
            " has_schema_privilege(current_schema(), 'CREATE'), quote_ident(current_database()), current_user"
        )
        major, encoding, may_create, database, role = cursor.fetchone()
    if major < OLDEST_POSTGRESQL:
        raise too_old
    if encoding != "UTF8":
        raise ActionError(f"The database's encoding is {encoding}. Create it with `createdb -E UTF8 -T template0`.")
    if not may_create:
        raise ActionError(
            f'The role may not create tables. As a superuser: ALTER DATABASE {database} OWNER TO "{role}";'
        )


def require_migrated() -> None:
    executor = MigrationExecutor(connection)
    if executor.migration_plan(executor.loader.graph.leaf_nodes()):
        raise ActionError("The database is not migrated to this version of Recibo. Run `recibo migrate`.")


def describe_outage(error: Exception) -> str:
    cause = str(error).strip().partition("\n")[0]
    return f"PostgreSQL cannot be used ({cause}). Check that it is running, and that DATABASE_URL is right."
