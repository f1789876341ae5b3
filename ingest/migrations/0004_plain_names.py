"""Two names change in Python alone. The tables keep theirs, so that no index is built again."""

from typing import Any

from django.db import migrations, models
from django.db.migrations.operations.base import Operation


class RenameInIndexConditions(Operation):
    """RenameField leaves the old name in the conditions of partial indexes."""

    def state_forwards(self, app_label: str, state: Any) -> None:
        options = state.models[app_label, "payment"].options
        options["indexes"] = [index.clone() for index in options["indexes"]]
        for index in options["indexes"]:
            terms = [("is_current", True) if term == ("standing", True) else term for term in index.condition.children]
            index.condition = models.Q(*terms)


class Migration(migrations.Migration):
    dependencies = [("ingest", "0003_filters_together")]
    operations = [
        migrations.SeparateDatabaseAndState(
            state_operations=[
                migrations.RenameModel("Link", "ManualMatch"),
                migrations.AlterModelTable("ManualMatch", "ingest_link"),
                migrations.AlterField("payment", "standing", models.BooleanField(db_column="standing", default=True)),
                migrations.RenameField("payment", "standing", "is_current"),
                RenameInIndexConditions(),
            ]
        )
    ]
