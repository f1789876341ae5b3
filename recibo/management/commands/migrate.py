from typing import Any

from django.core.management.commands import migrate
from django.db import connection

from ingest.actions.secret_key import require_right_key
from ingest.backend import migrating
from ingest.models.installation import Installation
from recibo.management.readiness import require_supported_server


class Command(migrate.Command):
    help = "Create the database's tables, or bring them up to this version. The previous version may keep running."

    def handle(self, *args: Any, **options: Any) -> None:
        require_supported_server()
        migrate.MigrationExecutor = migrating.Executor  # type: ignore[attr-defined]  # Django offers no other way in.
        with migrating.alone():
            super().handle(*args, **options)
        if Installation._meta.db_table in connection.introspection.table_names():
            require_right_key()
