from typing import Any

from django.db import models

from ingest.rules.origins import OF_DELIVERIES, Origin

ORIGINS = [(origin.value, origin.value) for origin in OF_DELIVERIES]


class OriginField(models.CharField):
    """Nearly every row is a webhook's, which is stored as null to take no disk. So `__in` cannot find those."""

    def from_db_value(self, value: str | None, *_: Any) -> str:
        return value or Origin.WEBHOOK.value

    def get_prep_value(self, value: Any) -> Any:
        return stored_origin(super().get_prep_value(value))


def origin_field() -> Any:
    return OriginField(max_length=8, choices=ORIGINS, null=True, default=Origin.WEBHOOK.value)


def stored_origin(origin: str) -> str | None:
    return None if origin == Origin.WEBHOOK else origin
