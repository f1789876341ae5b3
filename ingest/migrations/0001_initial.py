import django.contrib.auth.models
import django.contrib.auth.validators
import django.contrib.postgres.fields
import django.core.serializers.json
import django.db.models.deletion
import django.db.models.functions.datetime
import django.db.models.functions.text
import django.utils.timezone
from django.conf import settings
from django.db import migrations, models

import ingest.models.encryption
import ingest.models.reconciliations


class Migration(migrations.Migration):
    initial = True

    dependencies = [
        ("auth", "0012_alter_user_first_name_max_length"),
    ]

    operations = [
        migrations.CreateModel(
            name="Delivery",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("received_at", models.DateTimeField()),
                ("address", models.GenericIPAddressField(null=True)),
                ("headers", models.JSONField()),
                ("body", models.BinaryField()),
                (
                    "verdict",
                    models.CharField(
                        choices=[
                            ("verified", "verified"),
                            ("stale", "stale"),
                            ("mismatch", "mismatch"),
                            ("missing", "missing"),
                            ("malformed", "malformed"),
                            ("unsigned", "unsigned"),
                            ("blocked", "blocked"),
                        ],
                        max_length=16,
                    ),
                ),
                (
                    "first_verdict",
                    models.CharField(
                        choices=[
                            ("verified", "verified"),
                            ("stale", "stale"),
                            ("mismatch", "mismatch"),
                            ("missing", "missing"),
                            ("malformed", "malformed"),
                            ("unsigned", "unsigned"),
                            ("blocked", "blocked"),
                        ],
                        db_default="",
                        default="",
                        max_length=16,
                    ),
                ),
                ("claimed_event_id", models.TextField(null=True)),
                ("charge", models.IntegerField(null=True)),
                (
                    "allowance",
                    models.CharField(
                        choices=[("well_formed", "well_formed"), ("junk", "junk")], max_length=16, null=True
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Handler",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("name", models.CharField(max_length=200, unique=True)),
                ("patterns", django.contrib.postgres.fields.ArrayField(base_field=models.TextField(), size=None)),
                ("retries", models.PositiveIntegerField()),
                ("timeout", models.FloatField()),
                ("rate", models.FloatField(null=True)),
                ("held_until", models.DateTimeField(null=True)),
                ("paused_at", models.DateTimeField(null=True)),
                ("retired_at", models.DateTimeField(null=True)),
                ("created_at", models.DateTimeField(auto_now_add=True)),
            ],
        ),
        migrations.CreateModel(
            name="LastCheck",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("at", models.DateTimeField()),
            ],
        ),
        migrations.CreateModel(
            name="Reconciliation",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("name", models.CharField(max_length=200)),
                ("author", models.CharField(max_length=200)),
                ("since", models.DateField(null=True)),
                ("until", models.DateField(null=True)),
                ("mapping", models.JSONField(default=dict)),
                ("signature", models.CharField(default="", max_length=36)),
                (
                    "stage",
                    models.CharField(
                        choices=[
                            ("draft", "draft"),
                            ("queued", "queued"),
                            ("finished", "finished"),
                            ("refused", "refused"),
                        ],
                        default=ingest.models.reconciliations.Stage["DRAFT"],
                        max_length=24,
                    ),
                ),
                ("refusal", models.JSONField(null=True)),
                ("reading", models.JSONField(default=dict)),
                ("first_day", models.DateField(null=True)),
                ("last_day", models.DateField(null=True)),
                ("stored_totals", models.JSONField(default=dict)),
                ("last_payment_id", models.BigIntegerField(default=0)),
                ("created_at", models.DateTimeField()),
                ("finished_at", models.DateTimeField(null=True)),
            ],
        ),
        migrations.CreateModel(
            name="Recovery",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("accepts_stale", models.BooleanField(default=False)),
                ("requested_by", models.CharField(max_length=200)),
                ("reason", models.TextField(default="")),
                ("created_at", models.DateTimeField()),
                ("total", models.BigIntegerField(default=0)),
                ("checked", models.BigIntegerField(default=0)),
                ("recovered", models.BigIntegerField(default=0)),
                ("stale", models.BigIntegerField(default=0)),
                ("after_time", models.DateTimeField(null=True)),
                ("after_id", models.BigIntegerField(default=0)),
                ("finished_at", models.DateTimeField(null=True)),
            ],
        ),
        migrations.CreateModel(
            name="Secret",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("value", ingest.models.encryption.EncryptedTextField()),
                ("created_at", models.DateTimeField(auto_now_add=True)),
                ("retired_at", models.DateTimeField(null=True)),
                ("last_matched_at", models.DateTimeField(null=True)),
            ],
        ),
        migrations.CreateModel(
            name="Source",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("name", models.SlugField(max_length=64, unique=True)),
                ("provider", models.CharField(max_length=32)),
                ("time_zone", models.CharField(max_length=64)),
                ("tolerance", models.PositiveIntegerField(default=300)),
                (
                    "allowed_networks",
                    django.contrib.postgres.fields.ArrayField(
                        base_field=models.CharField(max_length=64), blank=True, default=list, size=None
                    ),
                ),
                ("silent_minutes", models.PositiveIntegerField(blank=True, null=True)),
                ("field_paths", models.JSONField(blank=True, default=dict)),
                ("scale", models.PositiveSmallIntegerField(blank=True, null=True)),
                ("unit_confirmed_at", models.DateTimeField(blank=True, null=True)),
                ("created_at", models.DateTimeField(auto_now_add=True)),
            ],
        ),
        migrations.CreateModel(
            name="Token",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("name", models.CharField(max_length=100)),
                (
                    "role",
                    models.CharField(
                        choices=[
                            ("support", "Support"),
                            ("finance", "Finance"),
                            ("operator", "Operator"),
                            ("admin", "Admin"),
                        ],
                        max_length=16,
                    ),
                ),
                ("digest", models.CharField(max_length=64, unique=True)),
                ("ending", models.CharField(max_length=4)),
                ("created_at", models.DateTimeField(auto_now_add=True)),
                ("last_used_at", models.DateTimeField(null=True)),
                ("revoked_at", models.DateTimeField(null=True)),
            ],
        ),
        migrations.CreateModel(
            name="Worker",
            fields=[
                ("name", models.CharField(max_length=32, primary_key=True, serialize=False)),
                ("host", models.TextField()),
                ("pid", models.PositiveIntegerField()),
                ("handlers", django.contrib.postgres.fields.ArrayField(base_field=models.TextField(), size=None)),
                ("queues", models.JSONField(default=list)),
                ("reaches_redis", models.BooleanField(default=True)),
                ("started_at", models.DateTimeField()),
                ("seen_at", models.DateTimeField()),
            ],
        ),
        migrations.CreateModel(
            name="User",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("password", models.CharField(max_length=128, verbose_name="password")),
                ("last_login", models.DateTimeField(blank=True, null=True, verbose_name="last login")),
                (
                    "is_superuser",
                    models.BooleanField(
                        default=False,
                        help_text="Designates that this user has all permissions without explicitly assigning them.",
                        verbose_name="superuser status",
                    ),
                ),
                (
                    "username",
                    models.CharField(
                        error_messages={"unique": "A user with that username already exists."},
                        help_text="Required. 150 characters or fewer. Letters, digits and @/./+/-/_ only.",
                        max_length=150,
                        unique=True,
                        validators=[django.contrib.auth.validators.UnicodeUsernameValidator()],
                        verbose_name="username",
                    ),
                ),
                ("first_name", models.CharField(blank=True, max_length=150, verbose_name="first name")),
                ("last_name", models.CharField(blank=True, max_length=150, verbose_name="last name")),
                ("email", models.EmailField(blank=True, max_length=254, verbose_name="email address")),
                (
                    "is_staff",
                    models.BooleanField(
                        default=False,
                        help_text="Designates whether the user can log into this admin site.",
                        verbose_name="staff status",
                    ),
                ),
                (
                    "is_active",
                    models.BooleanField(
                        default=True,
                        help_text="Designates whether this user should be treated as active. Unselect this instead of deleting accounts.",
                        verbose_name="active",
                    ),
                ),
                ("date_joined", models.DateTimeField(default=django.utils.timezone.now, verbose_name="date joined")),
                (
                    "role",
                    models.CharField(
                        choices=[
                            ("support", "Support"),
                            ("finance", "Finance"),
                            ("operator", "Operator"),
                            ("admin", "Admin"),
                        ],
                        default="support",
                        max_length=16,
                    ),
                ),
                ("language", models.CharField(blank=True, max_length=16)),
                ("time_zone", models.CharField(blank=True, max_length=64)),
                (
                    "groups",
                    models.ManyToManyField(
                        blank=True,
                        help_text="The groups this user belongs to. A user will get all permissions granted to each of their groups.",
                        related_name="user_set",
                        related_query_name="user",
                        to="auth.group",
                        verbose_name="groups",
                    ),
                ),
                (
                    "user_permissions",
                    models.ManyToManyField(
                        blank=True,
                        help_text="Specific permissions for this user.",
                        related_name="user_set",
                        related_query_name="user",
                        to="auth.permission",
                        verbose_name="user permissions",
                    ),
                ),
            ],
            managers=[
                ("objects", django.contrib.auth.models.UserManager()),
            ],
        ),
        migrations.CreateModel(
            name="AuditEntry",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("at", models.DateTimeField(db_default=django.db.models.functions.datetime.Now())),
                ("actor", models.CharField(max_length=200)),
                (
                    "via",
                    models.CharField(
                        choices=[("browser", "Browser"), ("api", "API"), ("cli", "Command line"), ("system", "System")],
                        max_length=16,
                    ),
                ),
                ("action", models.CharField(max_length=64)),
                ("subject_type", models.CharField(blank=True, max_length=64)),
                ("subject_id", models.CharField(blank=True, max_length=64)),
                ("subject", models.CharField(blank=True, max_length=200)),
                ("reason", models.TextField(blank=True)),
                ("details", models.JSONField(default=dict, encoder=django.core.serializers.json.DjangoJSONEncoder)),
                (
                    "user",
                    models.ForeignKey(
                        db_index=False,
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Reading",
            fields=[
                (
                    "delivery",
                    models.OneToOneField(
                        db_constraint=False,
                        on_delete=django.db.models.deletion.PROTECT,
                        primary_key=True,
                        serialize=False,
                        to="ingest.delivery",
                    ),
                ),
                (
                    "duplicate",
                    models.CharField(
                        choices=[("plain", "plain"), ("other_content", "other_content"), ("other_id", "other_id")],
                        max_length=24,
                        null=True,
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Unread",
            fields=[
                (
                    "delivery",
                    models.OneToOneField(
                        db_constraint=False,
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        primary_key=True,
                        serialize=False,
                        to="ingest.delivery",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Destination",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("url", ingest.models.encryption.EncryptedTextField()),
                ("secret", ingest.models.encryption.EncryptedTextField()),
                ("old_secret", ingest.models.encryption.EncryptedTextField(null=True)),
                ("old_secret_until", models.DateTimeField(null=True)),
                (
                    "handler",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.PROTECT, related_name="destination", to="ingest.handler"
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Installation",
            fields=[
                ("id", models.SmallIntegerField(default=1, primary_key=True, serialize=False)),
                ("key_fingerprint", models.CharField(max_length=64)),
            ],
            options={
                "constraints": [models.CheckConstraint(condition=models.Q(("id", 1)), name="one_installation")],
            },
        ),
        migrations.CreateModel(
            name="LedgerFile",
            fields=[
                (
                    "reconciliation",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE,
                        primary_key=True,
                        related_name="file",
                        serialize=False,
                        to="ingest.reconciliation",
                    ),
                ),
                ("data", models.BinaryField()),
                ("attempts", models.PositiveSmallIntegerField(default=0)),
                ("percent", models.PositiveSmallIntegerField(default=0)),
            ],
        ),
        migrations.CreateModel(
            name="Line",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                (
                    "outcome",
                    models.CharField(
                        choices=[
                            ("unreadable", "unreadable"),
                            ("unreferenced", "unreferenced"),
                            ("only_at_provider", "only_at_provider"),
                            ("only_in_ledger", "only_in_ledger"),
                            ("conflict", "conflict"),
                            ("pending", "pending"),
                            ("failed", "failed"),
                            ("matched", "matched"),
                            ("returned", "returned"),
                            ("paid_twice", "paid_twice"),
                            ("amount_differs", "amount_differs"),
                        ],
                        max_length=24,
                    ),
                ),
                ("external_id", models.TextField(db_collation="C", null=True)),
                ("currency", models.CharField(max_length=3)),
                ("expected", models.DecimalField(decimal_places=6, max_digits=32, null=True)),
                ("actual", models.DecimalField(decimal_places=6, max_digits=32, null=True)),
                (
                    "payment_ids",
                    django.contrib.postgres.fields.ArrayField(base_field=models.BigIntegerField(), size=None),
                ),
                (
                    "states",
                    django.contrib.postgres.fields.ArrayField(base_field=models.CharField(max_length=24), size=None),
                ),
                (
                    "nets",
                    django.contrib.postgres.fields.ArrayField(
                        base_field=models.DecimalField(decimal_places=6, max_digits=32, null=True), size=None
                    ),
                ),
                (
                    "hints",
                    django.contrib.postgres.fields.ArrayField(base_field=models.CharField(max_length=24), size=None),
                ),
                ("rows", models.PositiveIntegerField()),
                ("sheet", models.TextField()),
                ("line", models.PositiveIntegerField(null=True)),
                ("day", models.DateField(null=True)),
                ("end_to_end_id", models.TextField()),
                ("problems", models.JSONField(null=True)),
                (
                    "reconciliation",
                    models.ForeignKey(
                        db_constraint=False,
                        db_index=False,
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        related_name="lines",
                        to="ingest.reconciliation",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Explanation",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("text", models.TextField()),
                ("author", models.CharField(max_length=200)),
                ("created_at", models.DateTimeField()),
                (
                    "line",
                    models.ForeignKey(on_delete=django.db.models.deletion.PROTECT, related_name="+", to="ingest.line"),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Notification",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("channel", models.CharField(max_length=64)),
                (
                    "kind",
                    models.CharField(
                        choices=[
                            ("no_worker", "no_worker"),
                            ("refused", "refused"),
                            ("recoverable", "recoverable"),
                            ("dispute", "dispute"),
                            ("paid_twice", "paid_twice"),
                            ("reversal", "reversal"),
                            ("conflict", "conflict"),
                            ("backlog", "backlog"),
                            ("failures", "failures"),
                            ("problem", "problem"),
                            ("queued", "queued"),
                            ("held", "held"),
                            ("processing", "processing"),
                            ("unconfirmed", "unconfirmed"),
                            ("unknown_net", "unknown_net"),
                            ("silent", "silent"),
                            ("quarantine", "quarantine"),
                            ("doubtful", "doubtful"),
                            ("unreadable", "unreadable"),
                            ("unknown_type", "unknown_type"),
                        ],
                        max_length=24,
                    ),
                ),
                (
                    "news",
                    models.CharField(
                        choices=[("opened", "opened"), ("deadline", "deadline"), ("cleared", "cleared")], max_length=24
                    ),
                ),
                ("title", models.TextField()),
                ("body", models.TextField()),
                ("created_at", models.DateTimeField(db_index=True)),
                ("due_at", models.DateTimeField(null=True)),
                ("attempts", models.PositiveIntegerField(default=0)),
            ],
            options={
                "indexes": [
                    models.Index(
                        condition=models.Q(("due_at__isnull", False)), fields=["channel", "id"], name="notification_due"
                    )
                ],
            },
        ),
        migrations.CreateModel(
            name="Payment",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("standing", models.BooleanField(default=True)),
                ("is_request", models.BooleanField(default=False)),
                ("answers", models.UUIDField(null=True)),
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
                ("conflict", models.CharField(default="", max_length=24)),
                (
                    "dispute",
                    models.CharField(
                        choices=[
                            ("open", "open"),
                            ("defended", "defended"),
                            ("closed", "closed"),
                            ("cancelled", "cancelled"),
                            ("won", "won"),
                            ("lost", "lost"),
                        ],
                        max_length=24,
                        null=True,
                    ),
                ),
                (
                    "flags",
                    django.contrib.postgres.fields.ArrayField(
                        base_field=models.CharField(max_length=24), default=list, size=None
                    ),
                ),
                ("external_id", models.TextField(db_collation="C", null=True)),
                ("end_to_end_id", models.TextField(null=True)),
                ("counterparty", models.TextField(default="")),
                ("account", models.TextField(default="")),
                ("reason", models.TextField(default="")),
                ("currency", models.CharField(max_length=3)),
                ("amount", models.DecimalField(decimal_places=6, max_digits=32, null=True)),
                ("fee", models.DecimalField(decimal_places=6, default=0, max_digits=32)),
                ("returned", models.DecimalField(decimal_places=6, default=0, max_digits=32)),
                ("blocked", models.DecimalField(decimal_places=6, default=0, max_digits=32, null=True)),
                ("net", models.DecimalField(decimal_places=6, max_digits=32, null=True)),
                ("started_at", models.DateTimeField()),
                ("changed_at", models.DateTimeField()),
                ("settled_at", models.DateTimeField(null=True)),
                ("disputed_at", models.DateTimeField(null=True)),
                ("deadline", models.DateTimeField(null=True)),
                (
                    "merged_into",
                    models.ForeignKey(
                        db_index=False,
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="merged",
                        to="ingest.payment",
                    ),
                ),
                (
                    "source",
                    models.ForeignKey(
                        db_constraint=False,
                        db_index=False,
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        related_name="payments",
                        to="ingest.source",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Outcome",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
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
                ("amount", models.DecimalField(decimal_places=6, max_digits=32, null=True)),
                ("fee", models.DecimalField(decimal_places=6, default=0, max_digits=32)),
                ("returned", models.DecimalField(decimal_places=6, default=0, max_digits=32)),
                ("at", models.DateTimeField()),
                ("last_event_id", models.BigIntegerField()),
                ("evidence", models.TextField()),
                ("created_at", models.DateTimeField(auto_now_add=True)),
                (
                    "author",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
                (
                    "payment",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT, related_name="outcomes", to="ingest.payment"
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Note",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("text", models.TextField()),
                ("created_at", models.DateTimeField(auto_now_add=True)),
                (
                    "author",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT, related_name="+", to=settings.AUTH_USER_MODEL
                    ),
                ),
                (
                    "payment",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT, related_name="notes", to="ingest.payment"
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Link",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("external_id", models.TextField(db_collation="C", db_index=True)),
                ("author", models.CharField(max_length=200)),
                ("created_at", models.DateTimeField()),
                (
                    "payment",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.PROTECT, related_name="+", to="ingest.payment"
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Identity",
            fields=[
                ("key", models.UUIDField(primary_key=True, serialize=False)),
                (
                    "payment",
                    models.ForeignKey(
                        db_constraint=False,
                        db_index=False,
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        related_name="+",
                        to="ingest.payment",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Event",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("received_at", models.DateTimeField()),
                ("fingerprint", models.UUIDField()),
                ("provider_event_id", models.TextField(db_collation="C", null=True)),
                ("movement_key", models.UUIDField(null=True)),
                ("type", models.TextField()),
                ("known", models.BooleanField(default=True)),
                ("provider_status", models.TextField(null=True)),
                ("problem", models.TextField(null=True)),
                ("external_id", models.TextField(db_collation="C", null=True)),
                ("stored_facts", models.JSONField()),
                (
                    "delivery",
                    models.ForeignKey(
                        db_constraint=False,
                        db_index=False,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to="ingest.delivery",
                    ),
                ),
                (
                    "payment",
                    models.ForeignKey(
                        db_constraint=False,
                        db_index=False,
                        null=True,
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        related_name="events",
                        to="ingest.payment",
                    ),
                ),
                (
                    "request",
                    models.ForeignKey(
                        db_constraint=False,
                        db_index=False,
                        null=True,
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        related_name="+",
                        to="ingest.payment",
                    ),
                ),
                (
                    "source",
                    models.ForeignKey(
                        db_constraint=False,
                        db_index=False,
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        related_name="events",
                        to="ingest.source",
                    ),
                ),
            ],
        ),
        migrations.AddField(
            model_name="delivery",
            name="recovery",
            field=models.ForeignKey(
                db_constraint=False,
                db_index=False,
                null=True,
                on_delete=django.db.models.deletion.DO_NOTHING,
                related_name="+",
                to="ingest.recovery",
            ),
        ),
        migrations.CreateModel(
            name="Reprocessing",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                (
                    "stage",
                    models.CharField(
                        choices=[
                            ("preview", "preview"),
                            ("running", "running"),
                            ("paused", "paused"),
                            ("cancelled", "cancelled"),
                            ("finished", "finished"),
                        ],
                        default="preview",
                        max_length=24,
                    ),
                ),
                (
                    "paused_for",
                    models.CharField(
                        choices=[("asked", "asked"), ("trial", "trial"), ("failures", "failures")],
                        max_length=24,
                        null=True,
                    ),
                ),
                ("selection", models.JSONField()),
                ("preview", models.JSONField(default=dict)),
                ("author", models.CharField(default="", max_length=200)),
                ("reason", models.TextField(default="")),
                ("rate", models.FloatField(null=True)),
                ("trial", models.PositiveIntegerField(null=True)),
                ("total", models.BigIntegerField(default=0)),
                ("released", models.BigIntegerField(default=0)),
                ("succeeded", models.BigIntegerField(default=0)),
                ("failed", models.BigIntegerField(default=0)),
                ("skipped", models.BigIntegerField(default=0)),
                ("resumed_at", models.DateTimeField(null=True)),
                ("ended_since", models.BigIntegerField(default=0)),
                ("latest_results", models.CharField(default="", max_length=100)),
                ("paced_until", models.DateTimeField(null=True)),
                ("created_at", models.DateTimeField()),
                ("started_at", models.DateTimeField(null=True)),
                ("finished_at", models.DateTimeField(null=True)),
                ("handlers", models.ManyToManyField(related_name="+", to="ingest.handler")),
            ],
        ),
        migrations.CreateModel(
            name="Run",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                (
                    "status",
                    models.CharField(
                        choices=[
                            ("pending", "pending"),
                            ("running", "running"),
                            ("retrying", "retrying"),
                            ("succeeded", "succeeded"),
                            ("failed", "failed"),
                        ],
                        db_default="pending",
                        default="pending",
                        max_length=24,
                    ),
                ),
                ("attempts", models.PositiveIntegerField(db_default=0, default=0)),
                ("retries_used", models.PositiveIntegerField(db_default=0, default=0)),
                ("rerun", models.BooleanField(db_default=False, default=False)),
                ("due_at", models.DateTimeField(null=True)),
                ("started_at", models.DateTimeField(null=True)),
                ("error", models.TextField(db_default="", default="")),
                ("cause", models.TextField(db_default="", default="")),
                ("created_at", models.DateTimeField()),
                ("finished_at", models.DateTimeField(null=True)),
                ("handled_at", models.DateTimeField(null=True)),
                (
                    "event",
                    models.ForeignKey(
                        db_constraint=False,
                        db_index=False,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="runs",
                        to="ingest.event",
                    ),
                ),
                (
                    "handler",
                    models.ForeignKey(
                        db_constraint=False,
                        db_index=False,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="runs",
                        to="ingest.handler",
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
            name="Attempt",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("number", models.PositiveIntegerField()),
                (
                    "outcome",
                    models.CharField(
                        choices=[
                            ("succeeded", "succeeded"),
                            ("error", "error"),
                            ("permanent", "permanent"),
                            ("timeout", "timeout"),
                            ("crash", "crash"),
                            ("interrupted", "interrupted"),
                        ],
                        max_length=24,
                    ),
                ),
                ("started_at", models.DateTimeField()),
                ("finished_at", models.DateTimeField()),
                ("error", models.TextField(db_default="", default="")),
                ("traceback", models.TextField(db_default="", default="")),
                ("http_status", models.PositiveSmallIntegerField(null=True)),
                ("answer", models.TextField(db_default="", default="")),
                (
                    "run",
                    models.ForeignKey(
                        db_constraint=False,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="history",
                        to="ingest.run",
                    ),
                ),
            ],
        ),
        migrations.AddField(
            model_name="delivery",
            name="secret",
            field=models.ForeignKey(
                db_constraint=False,
                db_index=False,
                null=True,
                on_delete=django.db.models.deletion.DO_NOTHING,
                to="ingest.secret",
            ),
        ),
        migrations.CreateModel(
            name="SelectedRun",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                (
                    "status",
                    models.CharField(
                        choices=[
                            ("pending", "pending"),
                            ("running", "running"),
                            ("retrying", "retrying"),
                            ("succeeded", "succeeded"),
                            ("failed", "failed"),
                        ],
                        max_length=24,
                        null=True,
                    ),
                ),
                ("attempts", models.PositiveIntegerField()),
                ("finished_at", models.DateTimeField(null=True)),
                (
                    "turn",
                    models.CharField(
                        choices=[
                            ("waiting", "waiting"),
                            ("released", "released"),
                            ("succeeded", "succeeded"),
                            ("failed", "failed"),
                            ("skipped", "skipped"),
                        ],
                        db_default="waiting",
                        max_length=24,
                    ),
                ),
                (
                    "event",
                    models.ForeignKey(
                        db_constraint=False,
                        db_index=False,
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        related_name="+",
                        to="ingest.event",
                    ),
                ),
                (
                    "handler",
                    models.ForeignKey(
                        db_constraint=False,
                        db_index=False,
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        related_name="+",
                        to="ingest.handler",
                    ),
                ),
                (
                    "reprocessing",
                    models.ForeignKey(
                        db_constraint=False,
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="selected",
                        to="ingest.reprocessing",
                    ),
                ),
                (
                    "run",
                    models.ForeignKey(
                        db_constraint=False,
                        db_index=False,
                        null=True,
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        related_name="+",
                        to="ingest.run",
                    ),
                ),
            ],
        ),
        migrations.AddField(
            model_name="secret",
            name="source",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.PROTECT, related_name="secrets", to="ingest.source"
            ),
        ),
        migrations.AddField(
            model_name="recovery",
            name="source",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.PROTECT, related_name="recoveries", to="ingest.source"
            ),
        ),
        migrations.AddField(
            model_name="reconciliation",
            name="sources",
            field=models.ManyToManyField(related_name="+", to="ingest.source"),
        ),
        migrations.CreateModel(
            name="Rebuild",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("total", models.BigIntegerField()),
                ("done", models.BigIntegerField(default=0)),
                ("after_event_id", models.BigIntegerField(default=0)),
                ("last_event_id", models.BigIntegerField()),
                ("created_at", models.DateTimeField(auto_now_add=True)),
                ("finished_at", models.DateTimeField(null=True)),
                (
                    "source",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT, related_name="rebuilds", to="ingest.source"
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Quarantine",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                (
                    "allowance",
                    models.CharField(choices=[("well_formed", "well_formed"), ("junk", "junk")], max_length=16),
                ),
                ("deliveries", models.BigIntegerField(db_default=0, default=0)),
                ("used", models.BigIntegerField(db_default=0, default=0)),
                ("dropped", models.BigIntegerField(db_default=0, default=0)),
                ("last_dropped_at", models.DateTimeField(null=True)),
                ("discard_before", models.DateTimeField(null=True)),
                (
                    "source",
                    models.ForeignKey(
                        db_constraint=False,
                        db_index=False,
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        related_name="quarantines",
                        to="ingest.source",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="PayoutTally",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("hour", models.DateTimeField()),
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
                ("band", models.SmallIntegerField()),
                ("reason", models.TextField()),
                ("payouts", models.BigIntegerField()),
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
            name="Movement",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                (
                    "kind",
                    models.CharField(
                        choices=[
                            ("settlement", "settlement"),
                            ("reversal", "reversal"),
                            ("return", "return"),
                            ("block", "block"),
                            ("release", "release"),
                        ],
                        max_length=24,
                    ),
                ),
                ("direction", models.CharField(choices=[("in", "in"), ("out", "out")], max_length=24)),
                ("at", models.DateTimeField(db_index=True)),
                ("account", models.TextField(default="")),
                ("currency", models.CharField(max_length=3)),
                ("amount", models.DecimalField(decimal_places=6, max_digits=32)),
                ("fee", models.DecimalField(decimal_places=6, default=0, max_digits=32)),
                ("net", models.DecimalField(decimal_places=6, max_digits=32)),
                (
                    "payment",
                    models.ForeignKey(
                        db_constraint=False,
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        related_name="movements",
                        to="ingest.payment",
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
            name="MoneyTally",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("quarter", models.DateTimeField()),
                ("currency", models.CharField(max_length=3)),
                (
                    "kind",
                    models.CharField(
                        choices=[
                            ("settlement", "settlement"),
                            ("reversal", "reversal"),
                            ("return", "return"),
                            ("block", "block"),
                            ("release", "release"),
                        ],
                        max_length=24,
                    ),
                ),
                ("direction", models.CharField(choices=[("in", "in"), ("out", "out")], max_length=24)),
                ("movements", models.BigIntegerField()),
                ("amount", models.DecimalField(decimal_places=6, max_digits=48)),
                ("fee", models.DecimalField(decimal_places=6, max_digits=48)),
                ("net", models.DecimalField(decimal_places=6, max_digits=48)),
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
            name="Item",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                (
                    "kind",
                    models.CharField(
                        choices=[
                            ("no_worker", "no_worker"),
                            ("refused", "refused"),
                            ("recoverable", "recoverable"),
                            ("dispute", "dispute"),
                            ("paid_twice", "paid_twice"),
                            ("reversal", "reversal"),
                            ("conflict", "conflict"),
                            ("backlog", "backlog"),
                            ("failures", "failures"),
                            ("problem", "problem"),
                            ("queued", "queued"),
                            ("held", "held"),
                            ("processing", "processing"),
                            ("unconfirmed", "unconfirmed"),
                            ("unknown_net", "unknown_net"),
                            ("silent", "silent"),
                            ("quarantine", "quarantine"),
                            ("doubtful", "doubtful"),
                            ("unreadable", "unreadable"),
                            ("unknown_type", "unknown_type"),
                        ],
                        max_length=24,
                    ),
                ),
                ("key", models.TextField()),
                ("mark", models.TextField(default="")),
                ("details", models.JSONField(default=dict)),
                ("due_at", models.DateTimeField()),
                ("opened_at", models.DateTimeField()),
                ("closed_at", models.DateTimeField(null=True)),
                ("snoozed_until", models.DateTimeField(null=True)),
                ("dismissed_at", models.DateTimeField(null=True)),
                ("note", models.TextField(db_default="", default="")),
                (
                    "news",
                    models.CharField(
                        choices=[("opened", "opened"), ("deadline", "deadline"), ("cleared", "cleared")],
                        max_length=24,
                        null=True,
                    ),
                ),
                ("announced", models.BooleanField(db_default=False, default=False)),
                ("reminded", models.BooleanField(db_default=False, default=False)),
                (
                    "taken_by",
                    models.ForeignKey(
                        db_index=False,
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
                (
                    "payment",
                    models.ForeignKey(
                        db_constraint=False,
                        null=True,
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        related_name="items",
                        to="ingest.payment",
                    ),
                ),
                (
                    "source",
                    models.ForeignKey(
                        db_constraint=False,
                        db_index=False,
                        null=True,
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        related_name="+",
                        to="ingest.source",
                    ),
                ),
            ],
        ),
        migrations.AddField(
            model_name="delivery",
            name="source",
            field=models.ForeignKey(
                db_constraint=False,
                db_index=False,
                on_delete=django.db.models.deletion.DO_NOTHING,
                related_name="deliveries",
                to="ingest.source",
            ),
        ),
        migrations.CreateModel(
            name="Tally",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("hour", models.DateTimeField()),
                (
                    "verdict",
                    models.CharField(
                        choices=[
                            ("verified", "verified"),
                            ("stale", "stale"),
                            ("mismatch", "mismatch"),
                            ("missing", "missing"),
                            ("malformed", "malformed"),
                            ("unsigned", "unsigned"),
                            ("blocked", "blocked"),
                        ],
                        max_length=16,
                    ),
                ),
                ("deliveries", models.BigIntegerField(db_default=0, default=0)),
                ("dropped", models.BigIntegerField(db_default=0, default=0)),
                (
                    "source",
                    models.ForeignKey(
                        db_constraint=False,
                        db_index=False,
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        related_name="tallies",
                        to="ingest.source",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Term",
            fields=[
                (
                    "pk",
                    models.CompositePrimaryKey(
                        "term", "payment_id", blank=True, editable=False, primary_key=True, serialize=False
                    ),
                ),
                ("term", models.TextField(db_collation="C")),
                (
                    "payment",
                    models.ForeignKey(
                        db_constraint=False,
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        related_name="terms",
                        to="ingest.payment",
                    ),
                ),
            ],
        ),
        migrations.AddConstraint(
            model_name="user",
            constraint=models.UniqueConstraint(
                django.db.models.functions.text.Lower("username"), name="user_name_once"
            ),
        ),
        migrations.AddConstraint(
            model_name="user",
            constraint=models.UniqueConstraint(
                django.db.models.functions.text.Lower("email"),
                condition=models.Q(("email", ""), _negated=True),
                name="user_email_once",
            ),
        ),
        migrations.AddIndex(
            model_name="auditentry",
            index=models.Index(fields=["at", "id"], name="audit_at"),
        ),
        migrations.AddIndex(
            model_name="auditentry",
            index=models.Index(fields=["actor", "at", "id"], name="audit_actor"),
        ),
        migrations.AddIndex(
            model_name="auditentry",
            index=models.Index(fields=["action", "at", "id"], name="audit_action"),
        ),
        migrations.AddIndex(
            model_name="auditentry",
            index=models.Index(fields=["subject_type", "subject_id"], name="audit_subject"),
        ),
        migrations.AddIndex(
            model_name="auditentry",
            index=models.Index(fields=["subject"], name="audit_subject_name"),
        ),
        migrations.AddField(
            model_name="reading",
            name="event",
            field=models.ForeignKey(
                db_constraint=False,
                on_delete=django.db.models.deletion.PROTECT,
                related_name="readings",
                to="ingest.event",
            ),
        ),
        migrations.AddField(
            model_name="unread",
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
            model_name="line",
            index=models.Index(fields=["reconciliation", "id"], name="line_order"),
        ),
        migrations.AddIndex(
            model_name="line",
            index=models.Index(fields=["reconciliation", "outcome", "id"], name="line_outcome"),
        ),
        migrations.AddIndex(
            model_name="run",
            index=models.Index(
                condition=models.Q(("status__in", ["pending", "retrying"])),
                fields=["handler", "rerun", "due_at", "id"],
                name="run_waiting",
            ),
        ),
        migrations.AddIndex(
            model_name="run",
            index=models.Index(condition=models.Q(("status", "running")), fields=["due_at"], name="run_running"),
        ),
        migrations.AddIndex(
            model_name="run",
            index=models.Index(
                condition=models.Q(("status__in", ["pending", "running", "retrying"])),
                fields=["event"],
                name="run_unfinished",
            ),
        ),
        migrations.AddIndex(
            model_name="run",
            index=models.Index(
                condition=models.Q(("handled_at", None), ("status", "failed")),
                fields=["handler", "cause", "id"],
                include=("finished_at",),
                name="run_given_up",
            ),
        ),
        migrations.AddIndex(
            model_name="run",
            index=models.Index(
                condition=models.Q(("handled_at__isnull", False)), fields=["created_at", "id"], name="run_handled"
            ),
        ),
        migrations.AddIndex(
            model_name="run",
            index=models.Index(fields=["status", "created_at", "id"], name="run_status"),
        ),
        migrations.AddIndex(
            model_name="run",
            index=models.Index(fields=["handler", "created_at", "id"], name="run_handler"),
        ),
        migrations.AddIndex(
            model_name="run",
            index=models.Index(fields=["source", "created_at", "id"], name="run_source"),
        ),
        migrations.AddIndex(
            model_name="run",
            index=models.Index(fields=["created_at", "id"], name="run_time"),
        ),
        migrations.AddConstraint(
            model_name="run",
            constraint=models.UniqueConstraint(fields=("event", "handler"), name="run_once"),
        ),
        migrations.AddIndex(
            model_name="selectedrun",
            index=models.Index(fields=["reprocessing", "turn", "handler", "event"], name="selected_turn"),
        ),
        migrations.AddConstraint(
            model_name="selectedrun",
            constraint=models.UniqueConstraint(fields=("event", "handler", "reprocessing"), name="selected_once"),
        ),
        migrations.AddIndex(
            model_name="reconciliation",
            index=models.Index(fields=["created_at", "id"], name="reconciliation_time"),
        ),
        migrations.AddIndex(
            model_name="reconciliation",
            index=models.Index(condition=models.Q(("stage", "queued")), fields=["id"], name="reconciliation_queued"),
        ),
        migrations.AddConstraint(
            model_name="quarantine",
            constraint=models.UniqueConstraint(fields=("source", "allowance"), name="quarantine_once"),
        ),
        migrations.AddConstraint(
            model_name="payouttally",
            constraint=models.UniqueConstraint(
                models.F("hour"),
                models.F("source"),
                models.F("state"),
                models.F("band"),
                django.db.models.functions.text.MD5("reason"),
                name="payout_tally_once",
            ),
        ),
        migrations.AddIndex(
            model_name="payment",
            index=models.Index(
                condition=models.Q(("standing", True)), fields=["started_at", "id"], name="payment_time"
            ),
        ),
        migrations.AddIndex(
            model_name="payment",
            index=models.Index(
                condition=models.Q(("standing", True)), fields=["source", "started_at", "id"], name="payment_source"
            ),
        ),
        migrations.AddIndex(
            model_name="payment",
            index=models.Index(
                condition=models.Q(("standing", True)), fields=["state", "started_at", "id"], name="payment_state"
            ),
        ),
        migrations.AddIndex(
            model_name="payment",
            index=models.Index(
                condition=models.Q(("standing", True)), fields=["kind", "started_at", "id"], name="payment_kind"
            ),
        ),
        migrations.AddIndex(
            model_name="payment",
            index=models.Index(condition=models.Q(("standing", True)), fields=["amount", "id"], name="payment_amount"),
        ),
        migrations.AddIndex(
            model_name="payment",
            index=models.Index(
                condition=models.Q(("standing", True)), fields=["external_id"], name="payment_external_id"
            ),
        ),
        migrations.AddIndex(
            model_name="payment",
            index=models.Index(
                condition=models.Q(("standing", True), ("settled_at__isnull", False)),
                fields=["settled_at"],
                name="payment_settled",
            ),
        ),
        migrations.AddIndex(
            model_name="payment",
            index=models.Index(
                condition=models.Q(("standing", True), ("state__in", ["created", "queued", "processing", "held"])),
                fields=["changed_at"],
                name="payment_open",
            ),
        ),
        migrations.AddIndex(
            model_name="payment",
            index=models.Index(
                condition=models.Q(("standing", True), ("state__in", ["created", "queued", "processing", "held"])),
                fields=["started_at", "id"],
                name="payment_open_time",
            ),
        ),
        migrations.AddIndex(
            model_name="payment",
            index=models.Index(
                condition=models.Q(("standing", True), ("flags__contains", ["incomplete"])),
                fields=["started_at", "id"],
                name="payment_incomplete",
            ),
        ),
        migrations.AddIndex(
            model_name="payment",
            index=models.Index(
                condition=models.Q(("standing", True), ("flags__contains", ["paid_twice"])),
                fields=["started_at", "id"],
                name="payment_paid_twice",
            ),
        ),
        migrations.AddIndex(
            model_name="payment",
            index=models.Index(
                condition=models.Q(("standing", True), ("flags__contains", ["recorded_by_hand"])),
                fields=["started_at", "id"],
                name="payment_recorded_by_hand",
            ),
        ),
        migrations.AddIndex(
            model_name="payment",
            index=models.Index(
                condition=models.Q(("standing", True), ("flags__contains", ["reversed"])),
                fields=["started_at", "id"],
                name="payment_reversed",
            ),
        ),
        migrations.AddIndex(
            model_name="payment",
            index=models.Index(
                condition=models.Q(("standing", True), ("flags__contains", ["unconfirmed"])),
                fields=["started_at", "id"],
                name="payment_unconfirmed",
            ),
        ),
        migrations.AddIndex(
            model_name="payment",
            index=models.Index(
                condition=models.Q(("standing", True), ("net", None)),
                fields=["started_at", "id"],
                name="payment_unknown",
            ),
        ),
        migrations.AddIndex(
            model_name="payment",
            index=models.Index(
                condition=models.Q(("standing", True), ("dispute__isnull", False)),
                fields=["dispute", "started_at", "id"],
                name="payment_dispute",
            ),
        ),
        migrations.AddIndex(
            model_name="payment",
            index=models.Index(
                condition=models.Q(("answers__isnull", False)), fields=["answers", "settled_at"], name="payment_answers"
            ),
        ),
        migrations.AddIndex(
            model_name="payment",
            index=models.Index(
                condition=models.Q(("merged_into__isnull", False)), fields=["merged_into"], name="payment_merged"
            ),
        ),
        migrations.AddConstraint(
            model_name="moneytally",
            constraint=models.UniqueConstraint(
                fields=("quarter", "source", "currency", "kind", "direction"), name="money_tally_once"
            ),
        ),
        migrations.AddIndex(
            model_name="item",
            index=models.Index(
                condition=models.Q(("closed_at", None), ("dismissed_at", None)),
                fields=["kind", "due_at", "id"],
                name="item_queue",
            ),
        ),
        migrations.AddIndex(
            model_name="item",
            index=models.Index(
                condition=models.Q(("closed_at__isnull", False)), fields=["closed_at", "id"], name="item_closed"
            ),
        ),
        migrations.AddIndex(
            model_name="item",
            index=models.Index(condition=models.Q(("news__isnull", False)), fields=["kind", "news"], name="item_news"),
        ),
        migrations.AddConstraint(
            model_name="item",
            constraint=models.UniqueConstraint(
                condition=models.Q(("closed_at", None)), fields=("kind", "key"), name="item_once"
            ),
        ),
        migrations.AddIndex(
            model_name="event",
            index=models.Index(fields=["received_at", "id"], name="event_time"),
        ),
        migrations.AddIndex(
            model_name="event",
            index=models.Index(fields=["source", "received_at", "id"], name="event_source"),
        ),
        migrations.AddIndex(
            model_name="event",
            index=models.Index(fields=["type", "received_at", "id"], name="event_type"),
        ),
        migrations.AddIndex(
            model_name="event",
            index=models.Index(fields=["provider_status", "received_at", "id"], name="event_provider_status"),
        ),
        migrations.AddIndex(
            model_name="event",
            index=models.Index(fields=["external_id"], name="event_external_id"),
        ),
        migrations.AddIndex(
            model_name="event",
            index=models.Index(fields=["payment"], name="event_payment"),
        ),
        migrations.AddIndex(
            model_name="event",
            index=models.Index(
                condition=models.Q(("provider_event_id", None), _negated=True),
                fields=["provider_event_id"],
                name="event_provider_id",
            ),
        ),
        migrations.AddIndex(
            model_name="event",
            index=models.Index(
                condition=models.Q(("problem__isnull", False), models.Q(("type", ""), _negated=True)),
                fields=["source", "problem", "id"],
                name="event_problem",
            ),
        ),
        migrations.AddIndex(
            model_name="event",
            index=models.Index(
                condition=models.Q(("request__isnull", False)), fields=["request"], name="event_request"
            ),
        ),
        migrations.AddIndex(
            model_name="event",
            index=models.Index(
                condition=models.Q(("problem__isnull", False), ("known", False), _connector="OR"),
                fields=["received_at", "id"],
                name="event_odd",
            ),
        ),
        migrations.AddConstraint(
            model_name="event",
            constraint=models.UniqueConstraint(
                fields=("fingerprint", "provider_event_id"), name="event_once", nulls_distinct=False
            ),
        ),
        migrations.AddIndex(
            model_name="delivery",
            index=models.Index(fields=["received_at", "id"], name="delivery_time"),
        ),
        migrations.AddIndex(
            model_name="delivery",
            index=models.Index(fields=["source", "received_at", "id"], name="delivery_source"),
        ),
        migrations.AddIndex(
            model_name="delivery",
            index=models.Index(
                condition=models.Q(("verdict", "verified"), _negated=True),
                fields=["verdict", "received_at", "id"],
                name="delivery_refused",
            ),
        ),
        migrations.AddIndex(
            model_name="delivery",
            index=models.Index(
                condition=models.Q(("verdict", "verified"), _negated=True),
                fields=["received_at", "id"],
                name="delivery_refused_time",
            ),
        ),
        migrations.AddIndex(
            model_name="delivery",
            index=models.Index(
                condition=models.Q(("verdict", "verified"), _negated=True),
                fields=["source", "received_at", "id"],
                name="delivery_quarantined",
            ),
        ),
        migrations.AddIndex(
            model_name="delivery",
            index=models.Index(
                condition=models.Q(("verdict", "verified"), models.Q(("first_verdict", ""), _negated=True)),
                fields=["received_at", "id"],
                name="delivery_recovered",
            ),
        ),
        migrations.AddConstraint(
            model_name="tally",
            constraint=models.UniqueConstraint(fields=("hour", "source", "verdict"), name="tally_once"),
        ),
        migrations.AddIndex(
            model_name="reading",
            index=models.Index(
                condition=models.Q(("duplicate__in", ["other_content", "other_id"])),
                fields=["delivery"],
                name="reading_doubtful",
            ),
        ),
        migrations.AddIndex(
            model_name="unread",
            index=models.Index(fields=["source", "delivery"], name="unread_source"),
        ),
    ]
