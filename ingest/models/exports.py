from django.conf import settings
from django.db import models

from ingest.scope import scope_field


class Export(models.Model):
    """A file that a job makes for the user who asked for it, and keeps for a day."""

    user = models.ForeignKey(settings.AUTH_USER_MODEL, models.CASCADE, related_name="exports")
    scope = scope_field()
    # The request that the job repeats.
    path = models.TextField()
    query = models.TextField()
    language = models.CharField(max_length=16)
    time_zone = models.CharField(max_length=64)

    name = models.TextField()  # The file's.
    rows = models.BigIntegerField(null=True)  # Null until the job has counted them.
    done = models.BigIntegerField(default=0)
    size = models.BigIntegerField(null=True)  # In bytes. Null until the file is stored, and if it failed.
    error = models.TextField(default="")
    attempts = models.IntegerField(default=0)  # Fences off a job whose lease ran out.
    leased_until = models.DateTimeField(null=True)
    created_at = models.DateTimeField()
    finished_at = models.DateTimeField(null=True)
    expires_at = models.DateTimeField()

    def __str__(self) -> str:
        return self.name

    @property
    def is_ready(self) -> bool:
        return self.size is not None


class ExportPart(models.Model):
    """A piece of the file, so that neither a worker nor a web process holds all of it in memory."""

    scoped_by = "export"

    export = models.ForeignKey(Export, models.CASCADE, db_index=False, related_name="parts")
    number = models.IntegerField()
    content = models.BinaryField()

    class Meta:
        constraints = [models.UniqueConstraint(fields=["export", "number"], name="export_part_once")]
