from typing import Any

import django.db.models.deletion
from django.contrib.postgres.operations import AddConstraintNotValid, ValidateConstraint
from django.db import migrations, models

from ingest.backend.operations import BuildIndex

BATCH = 5000
RETRYING = """
UPDATE ingest_selectedrun AS own SET turn = 'retrying'
WHERE id >= %s AND id < %s AND turn = 'failed' AND NOT EXISTS (
    SELECT FROM ingest_selectedrun
    WHERE event_id = own.event_id AND handler_id = own.handler_id AND attempts > own.attempts
      AND turn IN ('released', 'succeeded', 'failed')
)
"""


def count_failed_reruns_again(apps: Any, schema_editor: Any) -> None:
    """A rerun that failed at first may have succeeded on a retry. The worker counts these again."""
    with schema_editor.connection.cursor() as cursor:
        (last,) = cursor.execute("SELECT coalesce(max(id), -1) FROM ingest_selectedrun").fetchone()
        for first in range(0, last + 1, BATCH):
            cursor.execute(RETRYING, [first, first + BATCH])


class Migration(migrations.Migration):
    atomic = False
    dependencies = [("ingest", "0007_workers")]

    operations = [
        migrations.AddField(
            model_name="handler",
            name="failing_since",
            field=models.DateTimeField(null=True),
        ),
        migrations.AddField(
            model_name="handler",
            name="gone",
            field=models.BooleanField(db_default=False, default=False),
        ),
        migrations.AddField(
            model_name="handler",
            name="ordered",
            field=models.BooleanField(db_default=False, default=False),
        ),
        migrations.AddField(
            model_name="handler",
            name="subject",
            field=models.CharField(
                choices=[("events", "events"), ("changes", "changes")],
                db_default="events",
                default="events",
                max_length=24,
            ),
        ),
        migrations.AddField(
            model_name="run",
            name="change",
            field=models.ForeignKey(
                db_constraint=False,
                db_index=False,
                null=True,
                on_delete=django.db.models.deletion.PROTECT,
                related_name="runs",
                to="ingest.change",
            ),
        ),
        migrations.AddField(
            model_name="run",
            name="early_attempt",
            field=models.IntegerField(null=True),
        ),
        migrations.AddField(
            model_name="run",
            name="held",
            field=models.BooleanField(null=True),
        ),
        migrations.AddField(
            model_name="selectedrun",
            name="change",
            field=models.ForeignKey(
                db_constraint=False,
                db_index=False,
                null=True,
                on_delete=django.db.models.deletion.DO_NOTHING,
                related_name="+",
                to="ingest.change",
            ),
        ),
        migrations.AlterField(
            model_name="run",
            name="event",
            field=models.ForeignKey(
                db_constraint=False,
                db_index=False,
                null=True,
                on_delete=django.db.models.deletion.PROTECT,
                related_name="runs",
                to="ingest.event",
            ),
        ),
        migrations.AlterField(
            model_name="selectedrun",
            name="event",
            field=models.ForeignKey(
                db_constraint=False,
                db_index=False,
                null=True,
                on_delete=django.db.models.deletion.DO_NOTHING,
                related_name="+",
                to="ingest.event",
            ),
        ),
        BuildIndex(
            model_name="run",
            index=models.Index(
                condition=models.Q(("status__in", ["pending", "running", "retrying"]), ("event__isnull", False)),
                fields=["event"],
                name="run_unfinished",
            ),
        ),
        BuildIndex(
            model_name="run",
            index=models.Index(
                condition=models.Q(("status", "succeeded"), _negated=True),
                fields=["status", "created_at", "id"],
                name="run_status",
            ),
        ),
        BuildIndex(
            model_name="run",
            index=models.Index(condition=models.Q(("event__isnull", False)), fields=["id"], name="run_of_event"),
        ),
        BuildIndex(
            model_name="selectedrun",
            index=models.Index(fields=["reprocessing", "turn", "handler", "event", "change"], name="selected_turn"),
        ),
        BuildIndex(
            model_name="run",
            index=models.UniqueConstraint(
                condition=models.Q(("event__isnull", False)), fields=("event", "handler"), name="run_event_once"
            ),
        ),
        BuildIndex(
            model_name="run",
            index=models.UniqueConstraint(
                condition=models.Q(("change__isnull", False)), fields=("change", "handler"), name="run_change_once"
            ),
        ),
        AddConstraintNotValid(
            model_name="run",
            constraint=models.CheckConstraint(
                condition=models.Q(("event__isnull", False), ("change__isnull", False), _connector="XOR"),
                name="run_subject",
            ),
        ),
        ValidateConstraint("run", "run_subject"),
        BuildIndex(
            model_name="selectedrun",
            index=models.UniqueConstraint(
                condition=models.Q(("event__isnull", False)),
                fields=("event", "handler", "reprocessing"),
                name="selected_event_once",
            ),
        ),
        BuildIndex(
            model_name="selectedrun",
            index=models.UniqueConstraint(
                condition=models.Q(("change__isnull", False)),
                fields=("change", "handler", "reprocessing"),
                name="selected_change_once",
            ),
        ),
        migrations.RemoveConstraint("run", "run_once"),
        migrations.RemoveConstraint("selectedrun", "selected_once"),
        BuildIndex(
            model_name="run",
            index=models.Index(
                condition=models.Q(("handled_at", None), ("status", "failed")),
                fields=["handler", "cause", "id"],
                include=("finished_at", "change"),
                name="run_given_up",
            ),
        ),
        migrations.RunSQL(
            # Destinations get their payments' runs in order, and retry for about three days.
            "UPDATE ingest_handler SET ordered = true, retries = 100 WHERE starts_with(name, 'forward:')",
            migrations.RunSQL.noop,
        ),
        migrations.AlterField(
            model_name="selectedrun",
            name="turn",
            field=models.CharField(
                choices=[
                    (word, word) for word in ("waiting", "released", "succeeded", "retrying", "failed", "skipped")
                ],
                db_default="waiting",
                max_length=24,
            ),
        ),
        migrations.RunPython(count_failed_reruns_again),
    ]
