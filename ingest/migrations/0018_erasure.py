import uuid

import django.contrib.postgres.fields
import django.db.models.deletion
from django.db import migrations, models

import ingest.models.encryption


class Migration(migrations.Migration):
    atomic = False
    dependencies = [("ingest", "0017_lookups")]

    operations = [
        migrations.CreateModel(
            name="Erasure",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("reference", models.UUIDField(default=uuid.uuid4, unique=True)),
                (
                    "stage",
                    models.CharField(
                        choices=[
                            ("searching", "searching"),
                            ("erasing", "erasing"),
                            ("held", "held"),
                            ("deferred", "deferred"),
                            ("finished", "finished"),
                            ("cancelled", "cancelled"),
                        ],
                        default="searching",
                        max_length=24,
                    ),
                ),
                ("key", ingest.models.encryption.EncryptedTextField()),
                ("key_check", models.CharField(max_length=64)),
                (
                    "digests",
                    django.contrib.postgres.fields.ArrayField(base_field=models.CharField(max_length=64), size=None),
                ),
                ("stored_person", models.JSONField(null=True)),
                ("is_thorough", models.BooleanField(default=False)),
                ("is_reapplied", models.BooleanField(default=False)),
                (
                    "payments",
                    django.contrib.postgres.fields.ArrayField(
                        base_field=models.BigIntegerField(), default=list, size=None
                    ),
                ),
                (
                    "deliveries",
                    django.contrib.postgres.fields.ArrayField(
                        base_field=models.BigIntegerField(), default=list, size=None
                    ),
                ),
                ("done", models.BigIntegerField(default=0)),
                (
                    "deferred_payments",
                    django.contrib.postgres.fields.ArrayField(
                        base_field=models.BigIntegerField(), default=list, size=None
                    ),
                ),
                (
                    "deferred_deliveries",
                    django.contrib.postgres.fields.ArrayField(
                        base_field=models.BigIntegerField(), default=list, size=None
                    ),
                ),
                ("counts", models.JSONField(default=dict)),
                ("author", models.CharField(max_length=200)),
                ("reason", models.TextField()),
                ("created_at", models.DateTimeField()),
                ("finished_at", models.DateTimeField(null=True)),
            ],
        ),
        migrations.CreateModel(
            name="Hold",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("document", models.TextField(unique=True)),
                ("stored_person", models.JSONField()),
                ("author", models.CharField(max_length=200)),
                ("reason", models.TextField()),
                ("created_at", models.DateTimeField()),
            ],
        ),
        migrations.CreateModel(
            name="Retention",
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
                ("started_at", models.DateTimeField()),
                ("after_time", models.DateTimeField(null=True)),
                ("after_id", models.BigIntegerField(default=0)),
                (
                    "deferred_payments",
                    django.contrib.postgres.fields.ArrayField(
                        base_field=models.BigIntegerField(), default=list, size=None
                    ),
                ),
                (
                    "deferred_deliveries",
                    django.contrib.postgres.fields.ArrayField(
                        base_field=models.BigIntegerField(), default=list, size=None
                    ),
                ),
                ("erased", models.BigIntegerField(default=0)),
                ("audited", models.BigIntegerField(default=0)),
                ("audited_at", models.DateTimeField(null=True)),
            ],
        ),
        migrations.CreateModel(
            name="TypedReason",
            fields=[
                (
                    "entry",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        primary_key=True,
                        related_name="typed",
                        serialize=False,
                        to="ingest.auditentry",
                    ),
                ),
                ("text", models.TextField()),
            ],
        ),
        migrations.AddField(
            model_name="delivery",
            name="erased_at",
            field=models.DateTimeField(null=True),
        ),
        migrations.AddField(
            model_name="delivery",
            name="original",
            field=models.JSONField(null=True),
        ),
        migrations.AddField(
            model_name="event",
            name="erased_at",
            field=models.DateTimeField(null=True),
        ),
        migrations.AddField(
            model_name="source",
            name="has_erasures",
            field=models.BooleanField(db_default=False, default=False, editable=False),
        ),
    ]
