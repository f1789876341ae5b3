"""The list of erasures, kept outside the database so that they can be applied again to an older backup.

Each line is JSON. It has digests of the document, and their key, which is encrypted with the installation's.
"""

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime
from itertools import chain
from uuid import UUID

from django.db import transaction

from ingest.actions import audit
from ingest.actions.audit import Actor
from ingest.actions.erasers import digests, ledgers, mentions
from ingest.actions.errors import ActionError
from ingest.actions.privacy import finding
from ingest.models.encryption import WrongKey, decrypt, encrypt
from ingest.models.erasures import Erasure, Stage
from ingest.models.payments import Term
from ingest.rules.persons import typed_documents

_NUMBER = re.compile(r"\b[0-9A-Z]{2}\.?[0-9A-Z]{3}\.?[0-9A-Z]{3}/?[0-9A-Z]{4}-?\d\d\b|\d[\d./-]{3,18}\d")
_DIGEST = re.compile("[0-9a-f]{64}")


@dataclass(frozen=True)
class Entry:
    reference: UUID
    requested_at: datetime
    key: str
    digests: list[str]
    is_thorough: bool


def lines() -> tuple[list[str], int]:
    """Also says how many erasures are left out, since their key was lost."""
    erasures = list(Erasure.objects.exclude(stage=Stage.CANCELLED).defer("payments", "deliveries").order_by("id"))
    listed = [
        json.dumps(
            {
                "reference": str(one.reference),
                "requested_at": one.created_at.isoformat(timespec="seconds"),
                "digests": one.digests,
                "thorough": one.is_thorough,
                "key": encrypt(one.key),
            }
        )
        for one in erasures
        if digests.has_its_key(one)
    ]
    return listed, len(erasures) - len(listed)


def read(data: bytes, installation_key: str | None = None) -> list[Entry]:
    """All of it or none: an erasure that was silently skipped would look like one that was applied."""
    entries = []
    for number, line in enumerate(data.splitlines(), 1):
        try:
            if line.strip():
                entries.append(_entry(json.loads(line), installation_key))
        except WrongKey:
            raise ActionError(
                f"Line {number} was listed under another key, or is damaged. Name a file with that key in --key-file."
            ) from None
        except (ValueError, KeyError, TypeError, AttributeError, RecursionError):
            raise ActionError(
                f"Line {number} is not one that `recibo erasures list` wrote. Nothing was erased."
            ) from None
    return entries


@transaction.atomic
def apply(actor: Actor, entries: list[Entry], now: datetime) -> list[Erasure]:
    """Starts those that this database does not know. One whose person it lacks is only recorded, as finished."""
    known = set(Erasure.objects.exclude(stage=Stage.CANCELLED).values_list("reference", flat=True))
    new = list({entry.reference: entry for entry in entries if entry.reference not in known}.values())
    documents, started = _documents(new), []
    for entry in new:
        found = next((typed_documents(documents[one]) for one in entry.digests if one in documents), None)
        erasure, _created = Erasure.objects.update_or_create(
            reference=entry.reference,
            defaults={
                "key": entry.key,
                "key_check": digests.digest(entry.key, ""),
                "digests": entry.digests,
                "stored_person": found and {"documents": found},
                "stage": Stage.SEARCHING if found else Stage.FINISHED,
                "is_thorough": entry.is_thorough,
                "is_reapplied": True,
                "author": actor.name[:200],
                "created_at": entry.requested_at,
                "finished_at": None if found else now,
            },
        )
        started.append(erasure)
    audit.record(actor, "erasure.reapply", listed=len(entries), new=len(new))
    return started


def _entry(fields: dict[str, object], installation_key: str | None) -> Entry:
    found, at = fields["digests"], datetime.fromisoformat(str(fields["requested_at"]))
    if not (isinstance(found, list) and found and all(map(_DIGEST.fullmatch, found)) and at.tzinfo):
        raise ValueError
    key = decrypt(str(fields["key"]), installation_key)
    return Entry(UUID(str(fields["reference"])), at, key, found, bool(fields.get("thorough")))


def _documents(entries: list[Entry]) -> dict[str, str]:
    """By digest. A digest cannot be turned back, so every number that may be a document is tried."""
    keys, wanted = {entry.key for entry in entries}, {one for entry in entries for one in entry.digests}
    tried = ((digests.digest(key, one), one) for one in (_candidates() if keys else ()) for key in keys)
    return {digest: document for digest, document in tried if digest in wanted}


def _candidates() -> Iterator[str]:
    for kind in ("d:", "k:"):
        terms = Term.objects.filter(term__startswith=kind).values_list("term", flat=True).distinct()
        yield from (term.removeprefix(kind) for term in terms.iterator())
    for text in chain(finding.loose_texts(), mentions.texts(), ledgers.texts()):
        yield from (document for number in set(_NUMBER.findall(text)) for document in typed_documents(number))
