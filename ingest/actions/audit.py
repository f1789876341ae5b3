"""The audit record: every action names its actor, inside its own transaction."""

import getpass
import os
import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Self

from django.db.models import Model

from ingest import scope
from ingest.actions.personal_values import hidden_in
from ingest.models.audit import AuditEntry, TypedReason, Via
from ingest.models.people import User

OUTSIDE_TEXT = ("filters", "selection", "external_id", "name")  # The details that a payer or a search may have written.


@dataclass(frozen=True)
class Actor:
    name: str
    via: str
    user: User | None = None

    @classmethod
    def cli(cls) -> Self:
        try:
            return cls(os.environ.get("SUDO_USER") or getpass.getuser(), Via.CLI)
        except (KeyError, OSError):  # Containers often run under a uid that has no name.
            return cls(f"uid {os.getuid()}", Via.CLI)

    @classmethod
    def system(cls) -> Self:
        return cls("recibo", Via.SYSTEM)


def record(actor: Actor, action: str, subject: Model | None = None, /, reason: str = "", **details: Any) -> AuditEntry:
    """An entry can never be erased, so whatever may be personal in it is masked before it is written."""
    name, reason = _storable(_name(subject))[:200] if subject else "", _storable(reason)
    details = {key: hidden_in(value) if key in OUTSIDE_TEXT else value for key, value in _storable(details).items()}
    entry = AuditEntry.objects.create(
        actor=_storable(actor.name)[:200],
        via=actor.via,
        user=actor.user,
        action=action,
        subject_type=subject._meta.model_name or "" if subject else "",
        subject_id=str(subject.pk) if subject else "",
        subject=hidden_in(name, names=False)[:200] if hasattr(subject, "external_id") else name,
        reason=hidden_in(reason),
        details=details,
        scope=scope.scope_of(subject) if subject else scope.current(),
    )
    if entry.reason != reason:
        TypedReason.objects.create(entry=entry, text=reason)
    return entry


def differences(row: Model, wanted: Mapping[str, Any]) -> dict[str, Any]:
    """The old and new value of each field that would change, for a record's details."""
    return {name: {"from": old, "to": new} for name, new in wanted.items() if (old := getattr(row, name)) != new}


def _name(subject: Model) -> str:
    return f"#{subject.pk}" if type(subject).__str__ is Model.__str__ else str(subject)


def _storable(value: Any) -> Any:
    if isinstance(value, str):
        return re.sub("[\0\ud800-\udfff]", "\ufffd", value)
    if isinstance(value, Mapping):
        return {_storable(key): _storable(item) for key, item in value.items()}
    if isinstance(value, list | tuple | set | frozenset):
        return [_storable(item) for item in value]
    return value
