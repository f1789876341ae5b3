"""What staff gather for a dispute's defence. Like a note, each stays on the payment's row that it was added to."""

from django.conf import settings
from django.db import models

from ingest.models.payments import Payment


class Assignment(models.Model):
    """The latest says who answers the payment's dispute."""

    payment = models.ForeignKey(Payment, models.PROTECT, related_name="+")
    assignee = models.ForeignKey(settings.AUTH_USER_MODEL, models.PROTECT, null=True, related_name="+")
    author = models.ForeignKey(settings.AUTH_USER_MODEL, models.PROTECT, related_name="+")
    created_at = models.DateTimeField(auto_now_add=True)

    scoped_by = "payment"


class Proof(models.Model):
    """A file. It is kept in the database so that every web server has it and a backup holds it."""

    payment = models.ForeignKey(Payment, models.PROTECT, related_name="+")
    name = models.TextField()  # As uploaded, without its extension.
    extension = models.CharField(max_length=8)  # By its content.
    size = models.PositiveIntegerField()
    sha256 = models.CharField(max_length=64)
    content = models.BinaryField()
    author = models.ForeignKey(settings.AUTH_USER_MODEL, models.PROTECT, related_name="+")
    created_at = models.DateTimeField(auto_now_add=True)

    scoped_by = "payment"
