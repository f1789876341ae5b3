import django.db.models.deletion
from django.conf import settings
from django.db import migrations, models


class Migration(migrations.Migration):
    atomic = False
    dependencies = [
        ("ingest", "0009_closing"),
    ]

    operations = [
        migrations.CreateModel(
            name="DifferenceCursor",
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
                ("last_change_id", models.BigIntegerField(default=0)),
            ],
        ),
        migrations.AddField(
            model_name="explanation",
            name="withdrawn_at",
            field=models.DateTimeField(null=True),
        ),
        migrations.AddField(
            model_name="line",
            name="booked",
            field=models.DecimalField(decimal_places=6, max_digits=32, null=True),
        ),
        migrations.AddField(
            model_name="line",
            name="moved",
            field=models.DecimalField(decimal_places=6, max_digits=32, null=True),
        ),
        migrations.AddField(
            model_name="line",
            name="moved_on",
            field=models.DateField(null=True),
        ),
        migrations.AddField(
            model_name="line",
            name="other_name",
            field=models.TextField(null=True),
        ),
        migrations.AddField(
            model_name="reconciliation",
            name="is_trial",
            field=models.BooleanField(db_default=False, default=False),
        ),
        migrations.AddField(
            model_name="reconciliation",
            name="left_out",
            field=models.PositiveIntegerField(db_default=0, default=0),
        ),
        migrations.AddField(
            model_name="reconciliation",
            name="money_in",
            field=models.CharField(db_default="", default="", max_length=8),
        ),
        migrations.AlterField(
            model_name="line",
            name="outcome",
            field=models.CharField(
                choices=[
                    ("unreadable", "unreadable"),
                    ("unreferenced", "unreferenced"),
                    ("only_at_provider", "only_at_provider"),
                    ("only_in_ledger", "only_in_ledger"),
                    ("conflict", "conflict"),
                    ("other_period", "other_period"),
                    ("pending", "pending"),
                    ("failed", "failed"),
                    ("wrong_direction", "wrong_direction"),
                    ("matched", "matched"),
                    ("returned", "returned"),
                    ("paid_twice", "paid_twice"),
                    ("amount_differs", "amount_differs"),
                ],
                max_length=24,
            ),
        ),
        migrations.CreateModel(
            name="Coverage",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("is_bank_statement", models.BooleanField()),
                ("last_change_id", models.BigIntegerField()),
                ("is_applied", models.BooleanField(default=False)),
                (
                    "reconciliation",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="+", to="ingest.reconciliation"
                    ),
                ),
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
            name="Difference",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("subject", models.TextField(db_collation="C")),
                (
                    "standing",
                    models.CharField(
                        choices=[
                            ("open", "open"),
                            ("explained", "explained"),
                            ("offset", "offset"),
                            ("corrected", "corrected"),
                        ],
                        max_length=24,
                    ),
                ),
                ("day", models.DateField()),
                (
                    "coverage",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT, related_name="+", to="ingest.coverage"
                    ),
                ),
                (
                    "found_in",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT, related_name="+", to="ingest.reconciliation"
                    ),
                ),
                (
                    "line",
                    models.ForeignKey(
                        db_constraint=False,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to="ingest.line",
                    ),
                ),
                (
                    "owner",
                    models.ForeignKey(
                        db_index=False,
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
                (
                    "source",
                    models.ForeignKey(
                        db_constraint=False,
                        db_index=False,
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        related_name="differences",
                        to="ingest.source",
                    ),
                ),
            ],
            options={
                "indexes": [
                    models.Index(fields=["subject"], name="difference_subject"),
                    models.Index(fields=["standing", "day", "id"], name="difference_age"),
                ],
            },
        ),
    ]
