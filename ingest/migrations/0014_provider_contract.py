import django.db.models.deletion
from django.db import migrations, models

import ingest.models.encryption

ANY_READING = """
CREATE VIEW ingest_anyreading AS
SELECT delivery_id AS id, delivery_id, 0::smallint AS position, event_id, duplicate FROM ingest_reading
UNION ALL
SELECT -id, delivery_id, position, event_id, duplicate FROM ingest_furtherreading
"""


class Migration(migrations.Migration):
    dependencies = [
        ("ingest", "0013_attention"),
    ]

    operations = [
        migrations.CreateModel(
            name="AnyReading",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("position", models.SmallIntegerField()),
                (
                    "duplicate",
                    models.CharField(
                        choices=[("plain", "plain"), ("other_content", "other_content"), ("other_id", "other_id")],
                        max_length=24,
                        null=True,
                    ),
                ),
            ],
            options={
                "managed": False,
            },
        ),
        migrations.CreateModel(
            name="TokenKey",
            fields=[
                (
                    "source",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE,
                        primary_key=True,
                        related_name="+",
                        serialize=False,
                        to="ingest.source",
                    ),
                ),
                ("value", ingest.models.encryption.EncryptedTextField()),
            ],
        ),
        migrations.AddField(
            model_name="event",
            name="part",
            field=models.BinaryField(null=True),
        ),
        migrations.AddField(
            model_name="source",
            name="options",
            field=models.JSONField(blank=True, db_default={}, default=dict),
        ),
        migrations.AlterField(
            model_name="delivery",
            name="first_verdict",
            field=models.CharField(
                choices=[
                    ("verified", "verified"),
                    ("stale", "stale"),
                    ("mismatch", "mismatch"),
                    ("missing", "missing"),
                    ("malformed", "malformed"),
                    ("unsigned", "unsigned"),
                    ("blocked", "blocked"),
                    ("error", "error"),
                ],
                db_default="",
                default="",
                max_length=16,
            ),
        ),
        migrations.AlterField(
            model_name="delivery",
            name="verdict",
            field=models.CharField(
                choices=[
                    ("verified", "verified"),
                    ("stale", "stale"),
                    ("mismatch", "mismatch"),
                    ("missing", "missing"),
                    ("malformed", "malformed"),
                    ("unsigned", "unsigned"),
                    ("blocked", "blocked"),
                    ("error", "error"),
                ],
                max_length=16,
            ),
        ),
        migrations.AlterField(
            model_name="reading",
            name="event",
            field=models.ForeignKey(
                db_constraint=False, on_delete=django.db.models.deletion.PROTECT, related_name="+", to="ingest.event"
            ),
        ),
        migrations.AlterField(
            model_name="tally",
            name="verdict",
            field=models.CharField(
                choices=[
                    ("verified", "verified"),
                    ("stale", "stale"),
                    ("mismatch", "mismatch"),
                    ("missing", "missing"),
                    ("malformed", "malformed"),
                    ("unsigned", "unsigned"),
                    ("blocked", "blocked"),
                    ("error", "error"),
                ],
                max_length=16,
            ),
        ),
        migrations.CreateModel(
            name="SetAside",
            fields=[
                (
                    "delivery",
                    models.OneToOneField(
                        db_constraint=False,
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        primary_key=True,
                        related_name="set_aside",
                        serialize=False,
                        to="ingest.delivery",
                    ),
                ),
                ("obstacle", models.CharField(max_length=16)),
                ("retrying", models.BooleanField(db_default=False, default=False)),
                (
                    "source",
                    models.ForeignKey(
                        db_constraint=False,
                        db_index=False,
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        related_name="+",
                        to="ingest.source",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="FurtherReading",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("position", models.SmallIntegerField()),
                (
                    "duplicate",
                    models.CharField(
                        choices=[("plain", "plain"), ("other_content", "other_content"), ("other_id", "other_id")],
                        max_length=24,
                        null=True,
                    ),
                ),
                (
                    "delivery",
                    models.ForeignKey(
                        db_constraint=False,
                        db_index=False,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to="ingest.delivery",
                    ),
                ),
                (
                    "event",
                    models.ForeignKey(
                        db_constraint=False,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to="ingest.event",
                    ),
                ),
            ],
            options={
                "indexes": [
                    models.Index(
                        condition=models.Q(("duplicate__in", ["other_content", "other_id"])),
                        fields=["delivery"],
                        name="further_reading_doubtful",
                    )
                ],
                "constraints": [models.UniqueConstraint(fields=("delivery", "position"), name="further_reading_once")],
            },
        ),
        migrations.RunSQL(ANY_READING, "DROP VIEW ingest_anyreading"),
    ]
