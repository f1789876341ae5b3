import django.db.models.deletion
from django.contrib.postgres.operations import AddIndexConcurrently
from django.db import migrations, models

import ingest.models.origins


class Migration(migrations.Migration):
    atomic = False

    dependencies = [("ingest", "0015_payment_flags")]

    operations = [
        migrations.CreateModel(
            name="Expectation",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("external_id", models.TextField(db_collation="C")),
                ("direction", models.CharField(choices=[("in", "in"), ("out", "out")], max_length=24)),
                ("amount", models.DecimalField(decimal_places=6, max_digits=32)),
                ("due_at", models.DateTimeField()),
                ("not_before", models.DateTimeField(null=True)),
                ("created_at", models.DateTimeField()),
                ("announced_by", models.CharField(max_length=200)),
                ("cancelled_at", models.DateTimeField(null=True)),
                (
                    "stored_status",
                    models.CharField(
                        choices=[
                            ("waiting", "waiting"),
                            ("met", "met"),
                            ("differs", "differs"),
                            ("failed", "failed"),
                            ("overdue", "overdue"),
                            ("cancelled", "cancelled"),
                        ],
                        default="waiting",
                        max_length=24,
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="UnannouncedPayout",
            fields=[
                (
                    "payment",
                    models.OneToOneField(
                        db_constraint=False,
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        primary_key=True,
                        related_name="unannounced",
                        serialize=False,
                        to="ingest.payment",
                    ),
                ),
                ("noticed_at", models.DateTimeField()),
            ],
        ),
        migrations.AddField(
            model_name="delivery",
            name="imported_at",
            field=models.DateTimeField(null=True),
        ),
        migrations.AddField(
            model_name="delivery",
            name="origin",
            field=ingest.models.origins.OriginField(
                choices=[("webhook", "webhook"), ("import", "import"), ("lookup", "lookup"), ("hand", "hand")],
                default="webhook",
                max_length=8,
                null=True,
            ),
        ),
        migrations.AddField(
            model_name="delivery",
            name="quiet",
            field=models.BooleanField(null=True),
        ),
        migrations.AddField(
            model_name="event",
            name="origin",
            field=ingest.models.origins.OriginField(
                choices=[("webhook", "webhook"), ("import", "import"), ("lookup", "lookup"), ("hand", "hand")],
                default="webhook",
                max_length=8,
                null=True,
            ),
        ),
        migrations.AddField(
            model_name="source",
            name="expects_payouts_since",
            field=models.DateTimeField(blank=True, null=True),
        ),
        migrations.AddField(
            model_name="source",
            name="has_payments_by_hand",
            field=models.BooleanField(db_default=False, default=False),
        ),
        migrations.AlterField(
            model_name="change",
            name="origin",
            field=models.CharField(
                choices=[
                    ("webhook", "webhook"),
                    ("import", "import"),
                    ("lookup", "lookup"),
                    ("hand", "hand"),
                    ("rebuild", "rebuild"),
                    ("migration", "migration"),
                ],
                max_length=24,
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
                null=True,
            ),
        ),
        migrations.AddField(
            model_name="expectation",
            name="payment",
            field=models.ForeignKey(
                db_constraint=False,
                db_index=False,
                null=True,
                on_delete=django.db.models.deletion.DO_NOTHING,
                related_name="+",
                to="ingest.payment",
            ),
        ),
        migrations.AddField(
            model_name="expectation",
            name="source",
            field=models.ForeignKey(
                db_index=False,
                on_delete=django.db.models.deletion.PROTECT,
                related_name="expectations",
                to="ingest.source",
            ),
        ),
        migrations.AddField(
            model_name="unannouncedpayout",
            name="source",
            field=models.ForeignKey(
                db_constraint=False,
                db_index=False,
                on_delete=django.db.models.deletion.DO_NOTHING,
                related_name="+",
                to="ingest.source",
            ),
        ),
        migrations.AddIndex(
            model_name="expectation",
            index=models.Index(fields=["external_id"], name="expectation_external_id"),
        ),
        migrations.AddIndex(
            model_name="expectation",
            index=models.Index(fields=["source", "id"], name="expectation_source"),
        ),
        migrations.AddIndex(
            model_name="expectation",
            index=models.Index(
                condition=models.Q(("stored_status", "met"), _negated=True),
                fields=["stored_status", "due_at"],
                name="expectation_unmet",
            ),
        ),
        # PostgreSQL holds these conditions as `verdict <> 'verified'` already, so the indexes stay as they are.
        migrations.SeparateDatabaseAndState(
            state_operations=[
                migrations.RemoveIndex(
                    model_name="delivery",
                    name="delivery_refused",
                ),
                migrations.RemoveIndex(
                    model_name="delivery",
                    name="delivery_refused_time",
                ),
                migrations.RemoveIndex(
                    model_name="delivery",
                    name="delivery_quarantined",
                ),
                migrations.AddIndex(
                    model_name="delivery",
                    index=models.Index(
                        condition=models.Q(("verdict__ne", "verified")),
                        fields=["verdict", "received_at", "id"],
                        name="delivery_refused",
                    ),
                ),
                migrations.AddIndex(
                    model_name="delivery",
                    index=models.Index(
                        condition=models.Q(("verdict__ne", "verified")),
                        fields=["received_at", "id"],
                        name="delivery_refused_time",
                    ),
                ),
                migrations.AddIndex(
                    model_name="delivery",
                    index=models.Index(
                        condition=models.Q(("verdict__ne", "verified")),
                        fields=["source", "received_at", "id"],
                        name="delivery_quarantined",
                    ),
                ),
            ]
        ),
        AddIndexConcurrently(
            model_name="delivery",
            index=models.Index(
                condition=models.Q(("origin__isnull", False)),
                fields=["origin", "received_at", "id"],
                name="delivery_origin",
            ),
        ),
        AddIndexConcurrently(
            model_name="event",
            index=models.Index(
                condition=models.Q(("origin__isnull", False)),
                fields=["origin", "received_at", "id"],
                name="event_origin",
            ),
        ),
    ]
