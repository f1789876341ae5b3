import django.contrib.postgres.fields
import django.db.models.deletion
from django.conf import settings
from django.db import migrations, models

import ingest.scope

# Only an active admin, so that the upgrade itself stops or limits no token.
GIVE_TOKENS_TO_THEIR_MAKERS = """
UPDATE ingest_token token SET owner_id = maker.id
FROM ingest_auditentry entry JOIN ingest_user maker ON maker.id = entry.user_id
WHERE entry.action = 'token.add' AND entry.subject_id = token.id::text AND maker.is_active AND maker.role = 'admin'
"""


def add_scope(model_name: str) -> migrations.AddField:
    field = django.contrib.postgres.fields.ArrayField(
        base_field=models.BigIntegerField(), blank=True, default=ingest.scope.current, null=True, size=None
    )
    return migrations.AddField(model_name=model_name, name="scope", field=field)


class Migration(migrations.Migration):
    dependencies = [("ingest", "0018_erasure")]

    operations = [
        *map(add_scope, ["auditentry", "reprocessing", "token", "user"]),
        migrations.AddField(model_name="token", name="expires_at", field=models.DateTimeField(null=True)),
        migrations.AddField(
            model_name="token",
            name="owner",
            field=models.ForeignKey(
                db_index=False,
                null=True,
                on_delete=django.db.models.deletion.PROTECT,
                related_name="tokens",
                to=settings.AUTH_USER_MODEL,
            ),
        ),
        migrations.RunSQL(GIVE_TOKENS_TO_THEIR_MAKERS, migrations.RunSQL.noop),
    ]
