"""What a migration needs, beyond Django's own operations, to change a table that is in use."""

from typing import Any

from django.contrib.postgres.operations import NotInTransactionMixin
from django.db import transaction
from django.db.migrations.operations.base import Operation
from django.db.models import Index, UniqueConstraint


class BuildIndex(NotInTransactionMixin, Operation):
    """Builds an index or a unique constraint concurrently. One of the same name serves until this takes its place."""

    reversible = False

    def __init__(self, model_name: str, index: Index | UniqueConstraint) -> None:
        self.model_name = model_name
        self.index: Any = index

    def describe(self) -> str:
        return f"Concurrently build {self.index.name} on {self.model_name}"

    def state_forwards(self, app_label: str, state: Any) -> None:
        model = app_label, self.model_name.lower()
        state.remove_index(*model, self.index.name)
        state.remove_constraint(*model, self.index.name)
        (state.add_index if isinstance(self.index, Index) else state.add_constraint)(*model, self.index)

    def database_forwards(self, app_label: str, schema_editor: Any, from_state: Any, to_state: Any) -> None:
        self._ensure_not_in_transaction(schema_editor)
        model = to_state.apps.get_model(app_label, self.model_name)
        table, name, draft = map(
            schema_editor.quote_name, (model._meta.db_table, self.index.name, f"{self.index.name}_draft")
        )
        statement = self.index.create_sql(model, schema_editor)
        if is_constraint := statement.template.startswith("ALTER TABLE"):
            statement.template = schema_editor.sql_create_unique_index
        statement.template = statement.template.replace("INDEX %(name)s", f"INDEX CONCURRENTLY {draft}")
        schema_editor.execute(statement, None)
        with transaction.atomic():
            schema_editor.execute(f"ALTER TABLE {table} DROP CONSTRAINT IF EXISTS {name}")
            schema_editor.execute(f"DROP INDEX IF EXISTS {name}")
            schema_editor.execute(f"ALTER INDEX {draft} RENAME TO {name}")
            if is_constraint:
                schema_editor.execute(f"ALTER TABLE {table} ADD CONSTRAINT {name} UNIQUE USING INDEX {name}")
