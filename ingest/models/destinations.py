from datetime import datetime
from urllib.parse import urlsplit

from django.db import models

from ingest.models.encryption import EncryptedTextField
from ingest.models.runs import Handler
from ingest.rules.handling import FORWARD


class Destination(models.Model):
    """Where a handler that forwards posts to. Its patterns and its rate are the handler's."""

    handler = models.OneToOneField(Handler, models.PROTECT, related_name="destination")
    url = EncryptedTextField()  # It may hold a token.
    secret = EncryptedTextField()
    old_secret = EncryptedTextField(null=True)  # It signs too, while the destination changes over.
    old_secret_until = models.DateTimeField(null=True)

    scoped_by = "shared"

    def __str__(self) -> str:
        return self.name

    @property
    def name(self) -> str:
        return self.handler.name.removeprefix(FORWARD)

    @property
    def origin(self) -> str:
        """The part of the URL that is no secret."""
        url = urlsplit(self.url)
        return f"{url.scheme}://{url.netloc.rpartition('@')[2]}"

    @property
    def secret_version(self) -> str:
        """It differs after each replacement, and tells nothing of the secret."""
        return self.old_secret_until.isoformat() if self.old_secret_until else ""

    def secrets(self, now: datetime) -> list[str]:
        overlaps = self.old_secret_until and self.old_secret_until > now
        return [self.secret, self.old_secret] if overlaps and self.old_secret else [self.secret]
