from django.db import migrations, models


class Migration(migrations.Migration):
    atomic = False
    dependencies = [
        ("ingest", "0006_journal_backfill"),
    ]

    operations = [
        migrations.AddField(
            model_name="lastcheck",
            name="suspected",
            field=models.JSONField(null=True),
        ),
        migrations.AddField(
            model_name="worker",
            name="probed_at",
            field=models.DateTimeField(null=True),
        ),
        migrations.AddField(
            model_name="worker",
            name="processes",
            field=models.JSONField(null=True),
        ),
        migrations.AlterField(
            model_name="item",
            name="kind",
            field=models.CharField(max_length=24),
        ),
        migrations.AlterField(
            model_name="notification",
            name="kind",
            field=models.CharField(max_length=24),
        ),
    ]
