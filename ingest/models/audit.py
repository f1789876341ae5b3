from django.conf import settings
from django.core.serializers.json import DjangoJSONEncoder
from django.db import models
from django.db.models.functions import Now
from django.utils.translation import gettext_lazy as _

from ingest.scope import scope_field


class Via(models.TextChoices):
    BROWSER = "browser", _("Browser")
    API = "api", _("API")
    CLI = "cli", _("Command line")
    SYSTEM = "system", _("System")


class AuditEntry(models.Model):
    """Who did what, when and why. A trigger refuses to change or delete a row."""

    at = models.DateTimeField(db_default=Now())
    actor = models.CharField(max_length=200)
    via = models.CharField(max_length=16, choices=Via)
    user = models.ForeignKey(settings.AUTH_USER_MODEL, models.PROTECT, null=True, related_name="+", db_index=False)
    action = models.CharField(max_length=64)
    # The subject is named, not referenced, so that the entry outlives it.
    subject_type = models.CharField(max_length=64, blank=True)
    subject_id = models.CharField(max_length=64, blank=True)
    subject = models.CharField(max_length=200, blank=True)
    reason = models.TextField(blank=True)
    details = models.JSONField(default=dict, encoder=DjangoJSONEncoder)
    scope = scope_field()  # Its subject's sources or, with no subject, those of its actor.

    class Meta:
        indexes = [
            models.Index(fields=["at", "id"], name="audit_at"),
            models.Index(fields=["actor", "at", "id"], name="audit_actor"),
            models.Index(fields=["action", "at", "id"], name="audit_action"),
            models.Index(fields=["subject_type", "subject_id"], name="audit_subject"),
            models.Index(fields=["subject"], name="audit_subject_name"),
        ]

    def __str__(self) -> str:
        return f"{self.actor} {self.action} {self.subject}"


class TypedReason(models.Model):
    """An entry's reason as it was typed, where that may name a person. Unlike the entry, it can be erased."""

    entry = models.OneToOneField(AuditEntry, models.DO_NOTHING, primary_key=True, related_name="typed")
    text = models.TextField()

    scoped_by = "entry"
