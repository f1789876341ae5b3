from django.contrib.postgres.operations import AddIndexConcurrently
from django.db import migrations, models


class Migration(migrations.Migration):
    atomic = False
    dependencies = [("ingest", "0014_provider_contract")]

    operations = [
        AddIndexConcurrently(
            model_name="payment",
            index=models.Index(
                condition=models.Q(("is_current", True), ("flags__contains", [flag])),
                fields=["started_at", "id"],
                name=f"payment_{flag}",
            ),
        )
        for flag in ("clearing", "sandbox")
    ]
