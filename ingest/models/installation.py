from django.db import models


class Installation(models.Model):
    """The one row that says which key this database's secrets are encrypted with."""

    id = models.SmallIntegerField(primary_key=True, default=1)
    key_fingerprint = models.CharField(max_length=64)

    scoped_by = "shared"

    class Meta:
        constraints = [models.CheckConstraint(condition=models.Q(id=1), name="one_installation")]
