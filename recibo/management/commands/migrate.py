from typing import Any

from django.core.management.commands import migrate
from django.db import connection

from ingest.actions.secret_key import require_right_key
from ingest.models.installation import Installation
from recibo.management.readiness import require_supported_server


class Command(migrate.Command):
    help = "Create the database's tables, or bring them up to this version."

    def handle(self, *args: Any, **options: Any) -> None:
        require_supported_server()
        with connection.cursor() as cursor:
            # Several machines may be deployed at once.
            cursor.execute("SELECT pg_advisory_lock(hashtext('recibo migrate'))")
            super().handle(*args, **options)
            cursor.execute("SELECT pg_advisory_unlock(hashtext('recibo migrate'))")
        if Installation._meta.db_table in connection.introspection.table_names():
            require_right_key()
