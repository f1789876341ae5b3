import django.db.models.deletion
from django.db import migrations, models


class Migration(migrations.Migration):
    atomic = False
    dependencies = [("ingest", "0008_change_runs")]

    operations = [
        migrations.CreateModel(
            name="Closing",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("first_day", models.DateField()),
                ("through", models.DateField()),
                ("author", models.CharField(max_length=200)),
                ("reason", models.TextField()),
                ("closed_at", models.DateTimeField()),
                ("loose_ends", models.JSONField(default=dict)),
                ("unknown_payments", models.JSONField(default=list)),
                ("reopened_at", models.DateTimeField(null=True)),
                ("reopened_by", models.CharField(default="", max_length=200)),
                ("reopening_reason", models.TextField(default="")),
            ],
        ),
        migrations.CreateModel(
            name="ContractFee",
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
                ("since", models.DateField()),
                ("fixed", models.DecimalField(decimal_places=6, max_digits=32)),
                ("percent", models.DecimalField(decimal_places=6, max_digits=32)),
                ("least", models.DecimalField(decimal_places=6, max_digits=32, null=True)),
                ("most", models.DecimalField(decimal_places=6, max_digits=32, null=True)),
            ],
        ),
        migrations.AddIndex(
            model_name="change",
            index=models.Index(fields=["day", "id"], name="change_order"),
        ),
        migrations.AddIndex(
            model_name="change",
            index=models.Index(
                condition=models.Q(("day__gt", models.F("happened_on"))), fields=["day", "id"], name="change_late"
            ),
        ),
        migrations.AddIndex(
            model_name="change",
            index=models.Index(
                condition=models.Q(("blocked", 0), _negated=True), fields=["day", "id"], name="change_blocked"
            ),
        ),
        migrations.AddIndex(
            model_name="change",
            index=models.Index(
                condition=models.Q(("origin", "webhook"), _negated=True),
                fields=["origin", "day", "id"],
                name="change_origin",
            ),
        ),
        migrations.AddIndex(
            model_name="change",
            index=models.Index(
                condition=models.Q(("type__in", ["payment.pending", "payment.settled"]), _negated=True),
                fields=["type", "day", "id"],
                name="change_type",
            ),
        ),
        migrations.AddIndex(
            model_name="change",
            index=models.Index(
                condition=models.Q(("movement__in", ["return", "reversal"])), fields=["day", "id"], name="change_back"
            ),
        ),
        migrations.AddField(
            model_name="closing",
            name="source",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.PROTECT, related_name="closings", to="ingest.source"
            ),
        ),
        migrations.AddField(
            model_name="contractfee",
            name="source",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.CASCADE, related_name="contract_fees", to="ingest.source"
            ),
        ),
        migrations.AddConstraint(
            model_name="closing",
            constraint=models.UniqueConstraint(
                condition=models.Q(("reopened_at", None)), fields=("source", "through"), name="closing_once"
            ),
        ),
        migrations.AddConstraint(
            model_name="contractfee",
            constraint=models.UniqueConstraint(fields=("source", "kind", "since"), name="contract_fee_once"),
        ),
    ]
