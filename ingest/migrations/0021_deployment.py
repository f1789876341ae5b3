from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [("ingest", "0020_growth")]
    operations = [migrations.AddField("worker", "patterns", models.JSONField(null=True))]
