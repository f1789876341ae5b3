import django.db.models.deletion
import django.db.models.expressions
from django.contrib.postgres.fields import ArrayField
from django.contrib.postgres.indexes import HashIndex
from django.db import migrations, models

from ingest.backend.operations import BuildIndex

APPEND_ONLY = """
CREATE FUNCTION refuse_journal_change() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    RAISE EXCEPTION 'The journal is append-only.' USING ERRCODE = 'restrict_violation';
END $$;

CREATE TRIGGER append_only BEFORE UPDATE OR DELETE ON ingest_change
FOR EACH ROW EXECUTE FUNCTION refuse_journal_change();
"""
# 0.1.0 kept no block of a payment whose amount or net was unknown.
ADD_MISSING_BLOCKS = """
WITH added AS (
    INSERT INTO ingest_movement_to_convert (payment_id, source_id, kind, direction, at, account, currency, amount, fee, net)
    SELECT id, source_id, 'block', direction, disputed_at, account, currency, blocked, 0, 0 FROM ingest_payment
    WHERE standing AND dispute IS NOT NULL AND blocked > 0 AND (net IS NULL OR amount IS NULL)
    RETURNING *
)
INSERT INTO ingest_moneytally AS stored (quarter, source_id, currency, kind, direction, movements, amount, fee, net)
SELECT date_bin('15 minutes', at, 'epoch'), source_id, currency, kind, direction, count(*), sum(amount), 0, 0
FROM added GROUP BY 1, 2, 3, 4, 5
ON CONFLICT (quarter, source_id, currency, kind, direction)
DO UPDATE SET movements = stored.movements + excluded.movements, amount = stored.amount + excluded.amount
"""
# A worker of 0.1.0 that is still running would fold payments and post nothing, or, with no such table, blame each
# delivery and set it aside. This error is one that it takes for an outage, so it waits until it is replaced.
FENCE_OFF_OLD_WORKERS = """
ALTER TABLE ingest_movement RENAME TO ingest_movement_to_convert;

CREATE FUNCTION refuse_old_version() RETURNS SETOF record LANGUAGE plpgsql AS $$
BEGIN
    RAISE EXCEPTION 'This database was upgraded. Restart Recibo.' USING ERRCODE = 'object_not_in_prerequisite_state';
END $$;

CREATE VIEW ingest_movement AS SELECT * FROM refuse_old_version() AS movement (
    id bigint, payment_id bigint, source_id bigint, kind text, direction text, at timestamptz, account text,
    currency text, amount numeric, fee numeric, net numeric
);
"""


class Migration(migrations.Migration):
    atomic = False
    dependencies = [
        ("ingest", "0004_plain_names"),
    ]

    operations = [
        # Two smaller indexes make room for the journal.
        BuildIndex(
            "event",
            models.UniqueConstraint(
                models.F("fingerprint"),
                models.Func("provider_event_id", 0, function="hashtextextended", output_field=models.BigIntegerField()),
                name="event_once",
                nulls_distinct=False,
            ),
        ),
        BuildIndex("event", HashIndex(fields=["provider_event_id"], name="event_provider_id")),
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
                    models.Index(fields=["source", "day", "id"], name="change_day"),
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
        migrations.RunSQL(APPEND_ONLY, "DROP FUNCTION refuse_journal_change CASCADE"),
        migrations.RunSQL(FENCE_OFF_OLD_WORKERS, state_operations=[migrations.DeleteModel("Movement")]),
        migrations.RunSQL(ADD_MISSING_BLOCKS),
    ]
