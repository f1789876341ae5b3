import django.db.models.deletion
from django.db import migrations, models

import ingest.models.encryption


class Migration(migrations.Migration):
    dependencies = [("ingest", "0016_origins_and_expectations")]

    operations = [
        migrations.CreateModel(
            name="Absence",
            fields=[
                (
                    "payment",
                    models.OneToOneField(
                        db_constraint=False,
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        primary_key=True,
                        related_name="absence",
                        serialize=False,
                        to="ingest.payment",
                    ),
                ),
                ("found_at", models.DateTimeField()),
            ],
        ),
        migrations.CreateModel(
            name="ApiAccess",
            fields=[
                (
                    "source",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE,
                        primary_key=True,
                        related_name="api_access",
                        serialize=False,
                        to="ingest.source",
                    ),
                ),
                ("url", models.TextField()),
                ("secrets", ingest.models.encryption.EncryptedTextField()),
                ("token", ingest.models.encryption.EncryptedTextField(null=True)),
                ("token_until", models.DateTimeField(null=True)),
                ("set_at", models.DateTimeField()),
                ("calls", models.IntegerField(default=0)),
                ("calls_since", models.DateTimeField(null=True)),
                ("held_until", models.DateTimeField(null=True)),
                ("resting_until", models.DateTimeField(null=True)),
                ("answered_at", models.DateTimeField(null=True)),
                (
                    "trouble",
                    models.CharField(
                        choices=[
                            ("unauthorized", "unauthorized"),
                            ("forbidden", "forbidden"),
                            ("limited", "limited"),
                            ("failing", "failing"),
                            ("status", "status"),
                            ("timeout", "timeout"),
                            ("unreachable", "unreachable"),
                            ("tls", "tls"),
                            ("address", "address"),
                            ("not_json", "not_json"),
                            ("shape", "shape"),
                            ("too_large", "too_large"),
                            ("repeated", "repeated"),
                            ("empty_page", "empty_page"),
                            ("shifting", "shifting"),
                            ("endless", "endless"),
                            ("budget", "budget"),
                            ("fault", "fault"),
                            ("stopped", "stopped"),
                        ],
                        max_length=24,
                        null=True,
                    ),
                ),
                ("trouble_number", models.IntegerField(null=True)),
                ("failing_since", models.DateTimeField(null=True)),
                ("failures", models.IntegerField(default=0)),
            ],
        ),
        migrations.CreateModel(
            name="Sweep",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("requested_by", models.CharField(max_length=200, null=True)),
                ("created_at", models.DateTimeField()),
                ("due_at", models.DateTimeField()),
                ("tries", models.IntegerField(default=0)),
                ("finished_at", models.DateTimeField(null=True)),
                (
                    "trouble",
                    models.CharField(
                        choices=[
                            ("unauthorized", "unauthorized"),
                            ("forbidden", "forbidden"),
                            ("limited", "limited"),
                            ("failing", "failing"),
                            ("status", "status"),
                            ("timeout", "timeout"),
                            ("unreachable", "unreachable"),
                            ("tls", "tls"),
                            ("address", "address"),
                            ("not_json", "not_json"),
                            ("shape", "shape"),
                            ("too_large", "too_large"),
                            ("repeated", "repeated"),
                            ("empty_page", "empty_page"),
                            ("shifting", "shifting"),
                            ("endless", "endless"),
                            ("budget", "budget"),
                            ("fault", "fault"),
                            ("stopped", "stopped"),
                        ],
                        max_length=24,
                        null=True,
                    ),
                ),
                ("trouble_number", models.IntegerField(null=True)),
                ("first_day", models.DateField()),
                ("last_day", models.DateField()),
                ("time_zone", models.CharField(max_length=64)),
                ("next_day", models.DateField()),
                ("progress", models.JSONField(null=True)),
                ("pages", models.IntegerField(default=0)),
                ("listed", models.IntegerField(default=0)),
                ("missed", models.IntegerField(default=0)),
                ("unclear", models.IntegerField(default=0)),
                ("absent", models.IntegerField(default=0)),
                (
                    "source",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="%(class)ss", to="ingest.source"
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="SweptPage",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("query", models.IntegerField()),
                ("reading", models.IntegerField()),
                ("digest", models.UUIDField()),
                ("rows", models.JSONField()),
                ("payment_ids", models.JSONField()),
                (
                    "sweep",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="swept_pages", to="ingest.sweep"
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="CheckedDay",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("time_zone", models.CharField(max_length=64)),
                ("day", models.DateField()),
                ("checked_at", models.DateTimeField(null=True)),
                ("gaps", models.JSONField(default=list)),
                ("listed", models.IntegerField(default=0)),
                ("unclear", models.IntegerField(default=0)),
                ("missed", models.IntegerField(default=0)),
                (
                    "source",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="checked_days",
                        to="ingest.source",
                    ),
                ),
            ],
            options={
                "constraints": [
                    models.UniqueConstraint(fields=("source", "time_zone", "day"), name="checked_day_once")
                ],
            },
        ),
        migrations.CreateModel(
            name="Lookup",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("requested_by", models.CharField(max_length=200, null=True)),
                ("created_at", models.DateTimeField()),
                ("due_at", models.DateTimeField()),
                ("tries", models.IntegerField(default=0)),
                ("finished_at", models.DateTimeField(null=True)),
                (
                    "trouble",
                    models.CharField(
                        choices=[
                            ("unauthorized", "unauthorized"),
                            ("forbidden", "forbidden"),
                            ("limited", "limited"),
                            ("failing", "failing"),
                            ("status", "status"),
                            ("timeout", "timeout"),
                            ("unreachable", "unreachable"),
                            ("tls", "tls"),
                            ("address", "address"),
                            ("not_json", "not_json"),
                            ("shape", "shape"),
                            ("too_large", "too_large"),
                            ("repeated", "repeated"),
                            ("empty_page", "empty_page"),
                            ("shifting", "shifting"),
                            ("endless", "endless"),
                            ("budget", "budget"),
                            ("fault", "fault"),
                            ("stopped", "stopped"),
                        ],
                        max_length=24,
                        null=True,
                    ),
                ),
                ("trouble_number", models.IntegerField(null=True)),
                ("external_id", models.TextField(db_collation="C", default="")),
                ("end_to_end_id", models.TextField(default="")),
                ("transaction_id", models.TextField(default="")),
                ("direction", models.CharField(default="", max_length=3)),
                (
                    "answer",
                    models.CharField(
                        choices=[
                            ("news", "news"),
                            ("known", "known"),
                            ("unclear", "unclear"),
                            ("unknown", "unknown"),
                            ("unaskable", "unaskable"),
                        ],
                        max_length=24,
                        null=True,
                    ),
                ),
                (
                    "state",
                    models.CharField(
                        choices=[
                            ("created", "created"),
                            ("queued", "queued"),
                            ("processing", "processing"),
                            ("held", "held"),
                            ("expired", "expired"),
                            ("cancelled", "cancelled"),
                            ("failed", "failed"),
                            ("settled", "settled"),
                            ("partially_returned", "partially_returned"),
                            ("returned", "returned"),
                            ("conflict", "conflict"),
                        ],
                        max_length=24,
                        null=True,
                    ),
                ),
                ("found", models.JSONField(default=list)),
                ("times", models.IntegerField(default=0)),
                ("again_at", models.DateTimeField(null=True)),
                (
                    "payment",
                    models.ForeignKey(
                        db_constraint=False,
                        null=True,
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        related_name="lookups",
                        to="ingest.payment",
                    ),
                ),
                (
                    "source",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="%(class)ss", to="ingest.source"
                    ),
                ),
            ],
            options={
                "indexes": [
                    models.Index(condition=models.Q(("finished_at", None)), fields=["due_at"], name="lookup_due"),
                    models.Index(fields=["external_id"], name="lookup_external_id"),
                    models.Index(fields=["end_to_end_id"], name="lookup_end_to_end_id"),
                    models.Index(fields=["finished_at"], name="lookup_finished"),
                ],
            },
        ),
        migrations.AddIndex(
            model_name="sweep",
            index=models.Index(condition=models.Q(("finished_at", None)), fields=["due_at"], name="sweep_due"),
        ),
    ]
