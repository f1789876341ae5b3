from django.db import migrations, models


class Migration(migrations.Migration):
    atomic = False
    dependencies = [
        ("ingest", "0012_sources_and_search"),
    ]

    operations = [
        migrations.AddField(
            model_name="item",
            name="changed_at",
            field=models.DateTimeField(null=True),
        ),
        migrations.AddField(
            model_name="item",
            name="continued_in",
            field=models.BigIntegerField(null=True),
        ),
        migrations.AddField(
            model_name="item",
            name="size",
            field=models.BigIntegerField(null=True),
        ),
        migrations.AddField(
            model_name="notification",
            name="recipient",
            field=models.IntegerField(null=True),
        ),
    ]
