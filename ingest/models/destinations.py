from django.db import models

from ingest.models.encryption import EncryptedTextField
from ingest.models.runs import Handler
from ingest.rules.handling import FORWARD


class Destination(models.Model):
    """Where a handler that forwards posts to. Its patterns and its rate are the handler's."""

    handler = models.OneToOneField(Handler, models.PROTECT, related_name="destination")
    url = EncryptedTextField()  # It may hold a token.
    secret = EncryptedTextField()

    def __str__(self) -> str:
        return self.name

    @property
    def name(self) -> str:
        return self.handler.name.removeprefix(FORWARD)
