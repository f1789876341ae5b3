from typing import Any

import django.contrib.postgres.fields
import django.db.models.deletion
import django.db.models.functions.text
from django.conf import settings
from django.contrib.postgres.operations import AddIndexConcurrently
from django.db import migrations, models

import ingest.scope
from ingest.backend.operations import BuildIndex

BATCH = 50_000
TALLIES = {
    "change": """
        INSERT INTO ingest_changetally AS stored (
            day, source_id, happened_on, account, currency, type, origin, movement, direction, fee_sign, blocked_sign,
            changes, amount, fee, net, blocked
        )
        SELECT day, source_id, happened_on, account, currency, type, origin, movement, direction, sign(fee), sign(blocked),
               count(*), sum(amount), sum(fee), sum(net), sum(blocked)
        FROM ingest_change WHERE id > %s AND id <= %s GROUP BY 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11
        ON CONFLICT (
            day, source_id, happened_on, md5(account), currency, type, origin, movement, direction, fee_sign, blocked_sign
        ) DO UPDATE SET
            changes = stored.changes + excluded.changes, amount = stored.amount + excluded.amount,
            fee = stored.fee + excluded.fee, net = stored.net + excluded.net, blocked = stored.blocked + excluded.blocked
    """,
    "payment": """
        INSERT INTO ingest_paymenttally AS stored (
            day, source_id, kind, direction, state, currency, has_net, payments, amount, fee, returned, net
        )
        SELECT date_bin('1 day', started_at, '2000-01-01 03:00+00'), source_id, kind, direction, state, currency,
               net IS NOT NULL, count(*), coalesce(sum(amount), 0), sum(fee), sum(returned), sum(net)
        FROM ingest_payment WHERE id > %s AND id <= %s AND standing GROUP BY 1, 2, 3, 4, 5, 6, 7
        ON CONFLICT (day, source_id, kind, direction, state, currency, has_net) DO UPDATE SET
            payments = stored.payments + excluded.payments, amount = stored.amount + excluded.amount,
            fee = stored.fee + excluded.fee, returned = stored.returned + excluded.returned, net = stored.net + excluded.net
    """,
}


def tally(apps: Any, schema_editor: Any) -> None:
    """Starts afresh if it was interrupted. No payment changes meanwhile: 0005 has stopped the previous version's inbox."""
    with schema_editor.connection.cursor() as cursor:
        for name, add in TALLIES.items():
            cursor.execute(f"DELETE FROM ingest_{name}tally")
            (last,) = cursor.execute(f"SELECT coalesce(max(id), 0) FROM ingest_{name}").fetchone()
            for after in range(0, last, BATCH):
                cursor.execute(add, [after, after + BATCH])


class Migration(migrations.Migration):
    atomic = False

    dependencies = [
        ("ingest", "0019_scope"),
    ]

    operations = [
        migrations.CreateModel(
            name="ChangeTally",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("day", models.DateField()),
                ("happened_on", models.DateField()),
                ("account", models.TextField()),
                ("currency", models.CharField(max_length=3)),
                ("type", models.CharField(max_length=24)),
                ("origin", models.CharField(max_length=24)),
                ("movement", models.CharField(max_length=24, null=True)),
                ("direction", models.CharField(choices=[("in", "in"), ("out", "out")], max_length=24)),
                ("fee_sign", models.SmallIntegerField()),
                ("blocked_sign", models.SmallIntegerField()),
                ("changes", models.BigIntegerField()),
                ("amount", models.DecimalField(decimal_places=6, max_digits=48)),
                ("fee", models.DecimalField(decimal_places=6, max_digits=48)),
                ("net", models.DecimalField(decimal_places=6, max_digits=48)),
                ("blocked", models.DecimalField(decimal_places=6, max_digits=48)),
            ],
        ),
        migrations.CreateModel(
            name="Export",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                (
                    "scope",
                    django.contrib.postgres.fields.ArrayField(
                        base_field=models.BigIntegerField(),
                        blank=True,
                        default=ingest.scope.current,
                        null=True,
                        size=None,
                    ),
                ),
                ("path", models.TextField()),
                ("query", models.TextField()),
                ("language", models.CharField(max_length=16)),
                ("time_zone", models.CharField(max_length=64)),
                ("name", models.TextField()),
                ("rows", models.BigIntegerField(null=True)),
                ("done", models.BigIntegerField(default=0)),
                ("size", models.BigIntegerField(null=True)),
                ("error", models.TextField(default="")),
                ("attempts", models.IntegerField(default=0)),
                ("leased_until", models.DateTimeField(null=True)),
                ("created_at", models.DateTimeField()),
                ("finished_at", models.DateTimeField(null=True)),
                ("expires_at", models.DateTimeField()),
            ],
        ),
        migrations.CreateModel(
            name="ExportPart",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("number", models.IntegerField()),
                ("content", models.BinaryField()),
            ],
        ),
        migrations.CreateModel(
            name="LongPayment",
            fields=[
                (
                    "payment",
                    models.OneToOneField(
                        db_constraint=False,
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        primary_key=True,
                        related_name="+",
                        serialize=False,
                        to="ingest.payment",
                    ),
                ),
                ("essence", models.UUIDField()),
                (
                    "event_ids",
                    django.contrib.postgres.fields.ArrayField(base_field=models.BigIntegerField(), size=None),
                ),
                ("change_keys", django.contrib.postgres.fields.ArrayField(base_field=models.UUIDField(), size=None)),
                ("likenesses", django.contrib.postgres.fields.ArrayField(base_field=models.UUIDField(), size=None)),
                ("returned", models.DecimalField(decimal_places=6, max_digits=48)),
                ("blocked", models.DecimalField(decimal_places=6, max_digits=48)),
            ],
        ),
        migrations.CreateModel(
            name="PaidManyTimes",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                (
                    "kind",
                    models.CharField(
                        choices=[
                            ("payout", "payout"),
                            ("collection", "collection"),
                            ("transfer", "transfer"),
                            ("card", "card"),
                            ("ledger", "ledger"),
                        ],
                        max_length=24,
                    ),
                ),
                ("external_id", models.TextField(db_collation="C")),
                ("in_force", models.BooleanField(default=True)),
                ("after_id", models.BigIntegerField(null=True)),
                ("author", models.CharField(max_length=200)),
                ("marked_at", models.DateTimeField()),
            ],
        ),
        migrations.CreateModel(
            name="PaymentTally",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("day", models.DateTimeField()),
                (
                    "kind",
                    models.CharField(
                        choices=[
                            ("payout", "payout"),
                            ("collection", "collection"),
                            ("transfer", "transfer"),
                            ("card", "card"),
                            ("ledger", "ledger"),
                        ],
                        max_length=24,
                    ),
                ),
                ("direction", models.CharField(choices=[("in", "in"), ("out", "out")], max_length=24)),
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
                    ),
                ),
                ("currency", models.CharField(max_length=3)),
                ("has_net", models.BooleanField()),
                ("payments", models.BigIntegerField()),
                ("amount", models.DecimalField(decimal_places=6, max_digits=48)),
                ("fee", models.DecimalField(decimal_places=6, max_digits=48)),
                ("returned", models.DecimalField(decimal_places=6, max_digits=48)),
                ("net", models.DecimalField(decimal_places=6, max_digits=48, null=True)),
            ],
        ),
        migrations.AddField(
            model_name="source",
            name="vouched_at",
            field=models.DateTimeField(blank=True, null=True),
        ),
        migrations.AlterField(
            model_name="delivery",
            name="allowance",
            field=models.CharField(
                choices=[("authentic", "authentic"), ("well_formed", "well_formed"), ("junk", "junk")],
                max_length=16,
                null=True,
            ),
        ),
        migrations.AlterField(
            model_name="quarantine",
            name="allowance",
            field=models.CharField(
                choices=[("authentic", "authentic"), ("well_formed", "well_formed"), ("junk", "junk")], max_length=16
            ),
        ),
        AddIndexConcurrently(
            model_name="delivery",
            index=models.Index(
                condition=models.Q(("verdict__ne", "verified"), ("allowance__in", ["authentic", "well_formed"])),
                fields=["source", "received_at", "id"],
                name="delivery_recoverable",
            ),
        ),
        AddIndexConcurrently(
            model_name="delivery",
            index=models.Index(
                condition=models.Q(("verdict", "stale")), fields=["source", "received_at", "id"], name="delivery_stale"
            ),
        ),
        AddIndexConcurrently(
            model_name="payment",
            index=models.Index(
                condition=models.Q(("is_current", True), ("flags__contains", ["paid_twice"])),
                fields=["external_id", "source", "kind", "id"],
                name="payment_namesakes",
            ),
        ),
        BuildIndex(
            "payment",
            models.Index(
                condition=models.Q(("answers__isnull", False)),
                fields=["answers", "settled_at", "id"],
                name="payment_answers",
            ),
        ),
        migrations.AddField(
            model_name="changetally",
            name="source",
            field=models.ForeignKey(
                db_constraint=False,
                db_index=False,
                on_delete=django.db.models.deletion.DO_NOTHING,
                related_name="+",
                to="ingest.source",
            ),
        ),
        migrations.AddField(
            model_name="export",
            name="user",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.CASCADE, related_name="exports", to=settings.AUTH_USER_MODEL
            ),
        ),
        migrations.AddField(
            model_name="exportpart",
            name="export",
            field=models.ForeignKey(
                db_index=False, on_delete=django.db.models.deletion.CASCADE, related_name="parts", to="ingest.export"
            ),
        ),
        migrations.AddField(
            model_name="paidmanytimes",
            name="source",
            field=models.ForeignKey(
                db_index=False,
                on_delete=django.db.models.deletion.CASCADE,
                related_name="paid_many_times",
                to="ingest.source",
            ),
        ),
        migrations.AddField(
            model_name="paymenttally",
            name="source",
            field=models.ForeignKey(
                db_constraint=False,
                db_index=False,
                on_delete=django.db.models.deletion.DO_NOTHING,
                related_name="+",
                to="ingest.source",
            ),
        ),
        migrations.AddConstraint(
            model_name="changetally",
            constraint=models.UniqueConstraint(
                models.F("day"),
                models.F("source"),
                models.F("happened_on"),
                django.db.models.functions.text.MD5("account"),
                models.F("currency"),
                models.F("type"),
                models.F("origin"),
                models.F("movement"),
                models.F("direction"),
                models.F("fee_sign"),
                models.F("blocked_sign"),
                name="change_tally_once",
                nulls_distinct=False,
            ),
        ),
        migrations.AddConstraint(
            model_name="exportpart",
            constraint=models.UniqueConstraint(fields=("export", "number"), name="export_part_once"),
        ),
        migrations.AddConstraint(
            model_name="paidmanytimes",
            constraint=models.UniqueConstraint(fields=("source", "external_id", "kind"), name="paid_many_times_once"),
        ),
        migrations.AddConstraint(
            model_name="paymenttally",
            constraint=models.UniqueConstraint(
                fields=("day", "source", "kind", "direction", "state", "currency", "has_net"), name="payment_tally_once"
            ),
        ),
        migrations.RunPython(tally, migrations.RunPython.noop),
    ]
