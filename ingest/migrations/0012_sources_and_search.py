from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [("ingest", "0011_support")]
    operations = [
        migrations.AddField("source", "archived_at", models.DateTimeField(blank=True, null=True)),
        migrations.AddField("source", "offline_until", models.DateTimeField(blank=True, null=True)),
    ]
