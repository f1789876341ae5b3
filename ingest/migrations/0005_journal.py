import django.db.models.deletion
import django.db.models.expressions
from django.contrib.postgres.fields import ArrayField
from django.contrib.postgres.indexes import HashIndex
from django.db import migrations, models

APPEND_ONLY = """
CREATE FUNCTION refuse_journal_change() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    RAISE EXCEPTION 'The journal is append-only.' USING ERRCODE = 'restrict_violation';
END $$;

CREATE TRIGGER append_only BEFORE UPDATE OR DELETE ON ingest_change
FOR EACH ROW EXECUTE FUNCTION refuse_journal_change();
"""


class Migration(migrations.Migration):
    dependencies = [
        ("ingest", "0004_plain_names"),
    ]

    operations = [
        migrations.AddField("outcome", "seen", models.JSONField(db_default={}, default=dict)),
        migrations.AddField("rebuild", "skipped", models.BigIntegerField(db_default=0, default=0)),
        migrations.AddField(
            model_name="source",
            name="closed_through",
            field=models.DateField(blank=True, null=True),
        ),
        migrations.CreateModel(
            name="Change",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("key", models.UUIDField(unique=True)),
                ("at", models.DateTimeField()),
                ("recorded_at", models.DateTimeField()),
                ("happened_on", models.DateField()),
                ("day", models.DateField()),
                (
                    "type",
                    models.CharField(
                        choices=[
                            ("payment.pending", "payment.pending"),
                            ("payment.settled", "payment.settled"),
                            ("payment.failed", "payment.failed"),
                            ("payment.returned", "payment.returned"),
                            ("payment.reversed", "payment.reversed"),
                            ("payment.disputed", "payment.disputed"),
                            ("payment.conflicted", "payment.conflicted"),
                            ("payment.corrected", "payment.corrected"),
                        ],
                        max_length=24,
                    ),
                ),
                (
                    "origin",
                    models.CharField(
                        choices=[
                            ("webhook", "webhook"),
                            ("hand", "hand"),
                            ("rebuild", "rebuild"),
                            ("migration", "migration"),
                        ],
                        max_length=24,
                    ),
                ),
                (
                    "movement",
                    models.CharField(
                        choices=[
                            ("settlement", "settlement"),
                            ("reversal", "reversal"),
                            ("return", "return"),
                            ("block", "block"),
                            ("release", "release"),
                        ],
                        max_length=24,
                        null=True,
                    ),
                ),
                ("direction", models.CharField(choices=[("in", "in"), ("out", "out")], max_length=24)),
                ("external_id", models.TextField(db_collation="C", null=True)),
                ("account", models.TextField()),
                ("currency", models.CharField(max_length=3)),
                ("amount", models.DecimalField(decimal_places=6, max_digits=32)),
                ("fee", models.DecimalField(decimal_places=6, max_digits=32)),
                ("net", models.DecimalField(decimal_places=6, max_digits=32)),
                ("blocked", models.DecimalField(decimal_places=6, max_digits=32)),
                ("stored_payment", models.TextField()),
                (
                    "corrects",
                    models.ForeignKey(
                        db_constraint=False,
                        db_index=False,
                        null=True,
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        related_name="+",
                        to="ingest.change",
                    ),
                ),
                (
                    "payment",
                    models.ForeignKey(
                        db_constraint=False,
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        related_name="changes",
                        to="ingest.payment",
                    ),
                ),
                (
                    "source",
                    models.ForeignKey(
                        db_constraint=False,
                        db_index=False,
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        related_name="changes",
                        to="ingest.source",
                    ),
                ),
            ],
            options={
                "indexes": [
                    models.Index(fields=["source", "id"], name="change_source"),
                    models.Index(fields=["source", "day"], name="change_day"),
                    models.Index(fields=["external_id"], name="change_external_id"),
                ],
                "constraints": [
                    models.CheckConstraint(
                        condition=models.Q(
                            (
                                "net",
                                django.db.models.expressions.CombinedExpression(
                                    models.F("amount"), "-", models.F("fee")
                                ),
                            )
                        ),
                        name="change_net",
                    )
                ],
            },
        ),
        migrations.CreateModel(
            name="BookCheck",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("after_id", models.BigIntegerField(default=0)),
                ("finished_at", models.DateTimeField(null=True)),
                ("payment_ids", ArrayField(models.BigIntegerField(), default=list)),
            ],
        ),
        # Two smaller indexes make room for the journal.
        migrations.RemoveConstraint("event", "event_once"),
        migrations.AddConstraint(
            "event",
            models.UniqueConstraint(
                models.F("fingerprint"),
                models.Func("provider_event_id", 0, function="hashtextextended", output_field=models.BigIntegerField()),
                name="event_once",
                nulls_distinct=False,
            ),
        ),
        migrations.RemoveIndex("event", "event_provider_id"),
        migrations.AddIndex("event", HashIndex(fields=["provider_event_id"], name="event_provider_id")),
        migrations.RunSQL(APPEND_ONLY, "DROP FUNCTION refuse_journal_change CASCADE"),
    ]
