from datetime import timedelta

from django.db import migrations, models

# Which values occur together. Otherwise PostgreSQL expects two common ones to meet soon, and walks a whole list.
STATISTICS = """
CREATE STATISTICS event_filters (mcv) ON type, provider_status, source_id FROM ingest_event;
CREATE STATISTICS payment_filters (mcv) ON standing, state, kind, source_id, currency, direction FROM ingest_payment;
CREATE STATISTICS run_filters (mcv) ON source_id, handler_id, status FROM ingest_run;
DO $$ BEGIN
    IF EXISTS (SELECT FROM ingest_event) THEN ANALYZE ingest_event, ingest_payment, ingest_run; END IF;
END $$;
"""


class Migration(migrations.Migration):
    dependencies = [
        ("ingest", "0002_audit_trigger_and_cache"),
    ]

    operations = [
        migrations.AddIndex(
            model_name="event",
            index=models.Index(fields=["type", "provider_status", "source"], name="event_filters"),
        ),
        migrations.AddIndex(
            model_name="payment",
            index=models.Index(
                condition=models.Q(("standing", True)),
                fields=["state", "kind", "source", "currency", "direction"],
                name="payment_filters",
            ),
        ),
        migrations.AddIndex(
            model_name="payment",
            index=models.Index(
                models.Func(
                    models.F("settled_at") - models.F("started_at"),
                    models.Value([timedelta(seconds=seconds) for seconds in (0.000001, 5, 30, 300, 3600, 86400)]),
                    function="width_bucket",
                    output_field=models.IntegerField(),
                ),
                models.F("started_at"),
                models.F("id"),
                condition=models.Q(("standing", True), ("kind", "payout")),
                name="payment_band",
            ),
        ),
        migrations.AddIndex(
            model_name="run",
            index=models.Index(fields=["source", "handler", "created_at", "id"], name="run_filters"),
        ),
        migrations.RunSQL(STATISTICS, "DROP STATISTICS event_filters, payment_filters, run_filters"),
    ]
