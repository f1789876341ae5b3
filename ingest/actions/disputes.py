"""A dispute's file: who answers it, and the proof for its defence."""

import re
from hashlib import sha256
from pathlib import PurePosixPath
from typing import IO

from django.db import transaction
from django.db.models import QuerySet
from django.utils.translation import gettext as _

from ingest.actions import audit
from ingest.actions.attention.checking import lock_items
from ingest.actions.audit import Actor
from ingest.actions.errors import ActionError
from ingest.models.attention import Concern, Item
from ingest.models.disputes import Assignment, Proof
from ingest.models.payments import Payment, row_ids_of
from ingest.models.people import User
from ingest.scope import covers

MB = 1024 * 1024
LIMITS = {"each": 10, "total": 50, "files": 30}  # Megabytes, megabytes and a count.
SIGNATURES = {
    "pdf": rb"%PDF-",
    "png": rb"\x89PNG\r\n\x1a\n",
    "jpg": rb"\xff\xd8\xff",
    "gif": rb"GIF8[79]a",
    "webp": rb"RIFF....WEBP",
    "heic": rb"....ftyp(heic|heix|mif1)",
}


def assignment_of(payment: Payment) -> Assignment | None:
    return Assignment.objects.filter(payment__in=row_ids_of(payment.pk)).select_related("assignee", "author").last()


def proofs_of(payment: Payment) -> QuerySet[Proof]:
    return (
        Proof.objects.filter(payment__in=row_ids_of(payment.pk))
        .select_related("author")
        .defer("content")
        .order_by("id")
    )


@transaction.atomic
def assign(actor: Actor, payment: Payment, assignee: User | None, seen: int) -> None:
    """`seen` is the id of the assignment that was on screen, or 0."""
    assert actor.user
    if assignee and not covers(assignee.scope, [payment.source_id]):
        raise ActionError(_("%(name)s has no access to this source.") % {"name": assignee})
    lock_items(wait=True)
    current = assignment_of(payment)
    if assignee == (current.assignee if current else None):
        return
    if current and current.pk != seen:
        refusal = _("%(name)s has changed who has this dispute since you opened the page. Look, and try again.")
        raise ActionError(refusal % {"name": current.author.username})
    Assignment.objects.create(payment=payment, assignee=assignee, author=actor.user)
    Item.objects.live().filter(kind=Concern.DISPUTE, payment=payment).update(taken_by=assignee)
    audit.record(actor, "dispute.assign", payment, to=assignee.username if assignee else None)


@transaction.atomic
def attach(actor: Actor, payment: Payment, name: str, file: IO[bytes]) -> Proof:
    """The same content again adds nothing. A name may be personal, so the audit record holds only the digest."""
    assert actor.user
    content = file.read(LIMITS["each"] * MB + 1)
    if len(content) > LIMITS["each"] * MB:
        raise ActionError(_("A file can have at most %(each)s MB.") % LIMITS)
    extension = next((kind for kind, start in SIGNATURES.items() if re.match(start, content, re.DOTALL)), None)
    if not extension:
        raise ActionError(_("It is not a PDF or an image (PNG, JPEG, GIF, WebP or HEIC)."))
    Payment.with_merged.select_for_update(no_key=True).get(pk=payment.pk)  # Two uploads at once take turns.
    proofs, digest = list(proofs_of(payment)), sha256(content).hexdigest()
    if same := next((proof for proof in proofs if proof.sha256 == digest), None):
        return same
    if len(proofs) >= LIMITS["files"] or sum(proof.size for proof in proofs) + len(content) > LIMITS["total"] * MB:
        raise ActionError(_("A dispute can have %(files)s files and %(total)s MB in all. Remove one first.") % LIMITS)
    proof = Proof.objects.create(
        payment=payment,
        name=PurePosixPath(name).stem,
        extension=extension,
        size=len(content),
        sha256=digest,
        content=content,
        author=actor.user,
    )
    audit.record(actor, "dispute.attach", payment, sha256=digest, bytes=len(content))
    return proof


@transaction.atomic
def remove(actor: Actor, payment: Payment, proof_id: int) -> None:
    if proof := proofs_of(payment).filter(pk=proof_id).first():
        proof.delete()
        audit.record(actor, "dispute.remove", payment, sha256=proof.sha256)
