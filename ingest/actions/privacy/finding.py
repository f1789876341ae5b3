"""Finds what is held about a person. Payments come from indexes; only deliveries that are in no payment are read."""

import re
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass, field, replace
from itertools import islice

from django.db.models import OuterRef
from django.utils.translation import gettext as _

from ingest.actions.erasers.bodies import BODIES_AT_ONCE, Body
from ingest.actions.erasers.deferring import events_of
from ingest.actions.errors import ActionError
from ingest.models.bulk import ExistsByRow
from ingest.models.deliveries import REFUSED, Delivery, SetAside
from ingest.models.events import DOUBTFUL, AnyReading, Event
from ingest.models.payments import Payment, Term
from ingest.models.sources import Source
from ingest.rules.blanking import text_of
from ingest.rules.documents import is_cnpj, is_cpf
from ingest.rules.persons import Person, full_name, typed_documents
from ingest.rules.recognition import Match, Said, is_about, learn, match

MOST_LEARNED = 2000  # The latest payments, in which the person's names and contacts are looked up.
OWN_ABOVE = 20  # Other people on the far side of a document's payments. More than this, and it is the company's own.
COMMON = 5000  # Payments with a word in their name, past which one word is as common as another.
CHUNK = 500


@dataclass
class Found:
    person: Person
    payments: dict[int, Match] = field(default_factory=dict)  # By row.
    ambiguous: set[int] = field(default_factory=set)  # Rows with only a name, which another document has too.
    deliveries: list[int] = field(default_factory=list)  # Those that are in no payment.
    has_namesake: bool = False
    is_own: bool = False
    is_complete: bool = True  # Every delivery that is in no payment was read.

    def by(self, match: Match) -> list[int]:
        return [pk for pk, how in self.payments.items() if how == match]


def person_of(document: str) -> Person:
    if not (documents := typed_documents(document)):
        raise ActionError(_("That is not a document. Write a CPF, CNPJ, cédula or NIT, with or without punctuation."))
    return Person(documents)


def require_check_digits(document: str) -> None:
    """For a document that no payment has. One that a provider sent is taken as it is."""
    bare = document.strip()
    is_cpf_like, is_cnpj_like = (
        re.fullmatch(r"\d{3}\.?\d{3}\.?\d{3}-?\d\d", bare),
        re.fullmatch(r"[\d./-]{14,18}", bare),
    )
    if (is_cpf_like and not is_cpf(bare)) or (not is_cpf_like and is_cnpj_like and not is_cnpj(bare)):
        raise ActionError(_("That document's check digits are wrong, and nothing is held under it. Check it."))


def find(person: Person, thorough: bool = False, most_read: int | None = None) -> Found:
    """`thorough` reads every delivery. `most_read` limits how many are read, for a preview."""
    found = find_payments(person)
    ids = _every_delivery() if thorough else _loose_deliveries()
    bodies = list(_mentioning(found.person, islice(ids, most_read)))
    found.is_complete = next(ids, None) is None
    if (wider := learn(found.person, (said for body in bodies for said in body.said))) != found.person:
        found = replace(find_payments(wider), is_complete=found.is_complete)
    shared = replace(found.person, names=[]) if found.has_namesake else found.person
    for body in bodies:
        _add(found, shared, body)
    return found


def find_payments(person: Person) -> Found:
    rows = sorted(rows_with_document(person))
    latest = [said for _pk, events in said_of(rows[-MOST_LEARNED:]) for said in events]
    found = Found(person := learn(person, latest), dict.fromkeys(rows, Match.DOCUMENT))
    others = {tuple(said.counterparty.documents) for said in latest if person.excludes(said.counterparty.documents)}
    found.is_own = len(others) > OWN_ABOVE

    by_key = Term.objects.filter(term__any=[f"k:{contact}" for contact in person.contacts])
    by_id = Payment.objects.filter(external_id__any=[one for bare in person.documents for one in _spellings(bare)])
    by_id = by_id.filter(ExistsByRow(Event.objects.filter(payment=OuterRef("pk"), erased_at=None)))
    maybe = {*by_key.values_list("payment_id", flat=True), *by_id.values_list("id", flat=True)}
    matches = {pk: match(person, events) for pk, events in said_of(sorted(maybe.difference(rows)))}
    for some in (some for name in person.names for some in _named(name)):
        matches |= {pk: match(person, events) for pk, events in said_of(sorted(some.difference(rows, matches)))}
        if Match.NAMESAKE in matches.values():  # The name alone then proves nothing, and may be very common.
            found.has_namesake, found.ambiguous = True, {pk for pk, how in matches.items() if how == Match.NAME}
            break
    found.payments |= {pk: how for pk, how in matches.items() if how <= Match.NAME and pk not in found.ambiguous}
    _add_answers(found)
    return found


def rows_with_document(person: Person) -> set[int]:
    """As a document, or as a key."""
    terms = [f"{kind}:{document}" for document in person.documents for kind in "dk"]
    return set(Term.objects.filter(term__any=terms).values_list("payment_id", flat=True))


def said_of(row_ids: list[int]) -> Iterator[tuple[int, list[Said]]]:
    """Each row's own events."""
    dialects = {source.pk: source.dialect for source in Source.objects.all()} if row_ids else {}
    for start in range(0, len(row_ids), CHUNK):
        rows: dict[int, list[Said]] = {pk: [] for pk in row_ids[start : start + CHUNK]}
        for event in events_of(list(rows)).prefetch_related("delivery"):
            said = Said(event.facts, event.payload, dialects[event.source_id])
            rows.get(event.request_id or event.payment_id or 0, []).append(said)
        yield from rows.items()


def _add_answers(found: Found) -> None:
    """The payment of the person's QR charge is theirs too, unless it names another payer."""
    requests = Payment.with_merged.filter(id__any=found.payments, is_request=True, merged_into__isnull=False)
    answers = dict(requests.values_list("merged_into", "id"))
    for pk, events in said_of([pk for pk in answers if pk not in found.payments]):
        if not any(found.person.excludes(event.counterparty.documents) for event in events):
            found.payments[pk] = found.payments[answers[pk]]


def _add(found: Found, person: Person, body: Body) -> None:
    """An event that is in a payment is erased with that payment."""
    delivery, about = body.delivery, {place for place, said in enumerate(body.said) if is_about(person, said)}
    readings = AnyReading.objects.filter(delivery=delivery).exclude(DOUBTFUL)
    events = readings.values_list("position", "event__request", "event__payment", "event__erased_at")
    is_elsewhere = not about and person.is_identified_in(_text(delivery, exact=True))  # In a header or an envelope.
    for position, request_id, payment_id, erased_at in events:
        if position in about and payment_id and not erased_at and person.is_identified_in(body.said[position].text):
            found.payments.setdefault(request_id or payment_id, Match.KEY)
        about -= {position} if payment_id or erased_at else set()
    is_stranger = len(body.said) == 1 and person.excludes(body.said[0].counterparty.documents)
    is_done = delivery.erased_at and len(body.said) <= 1
    if (about or (is_elsewhere and not is_stranger)) and not is_done:
        found.deliveries.append(delivery.pk)


def _named(name: str) -> Iterator[set[int]]:
    """The rows with exactly this name, newest first, by way of its rarest word."""
    words = [Term.objects.filter(term=f"n:{word}").values_list("payment_id", flat=True) for word in name.split()]
    rarest, *others = sorted(words, key=lambda rows: rows[:COMMON].count())
    rarest = left = rarest.order_by("-payment_id")
    while rows := list(left[:CHUNK]):
        left = rarest.filter(payment_id__lt=rows[-1])
        for other in others:
            rows = list(other.filter(payment_id__any=rows))
        names = events_of(rows).values_list("request_id", "payment_id", "stored_facts__names")
        yield {request_id or pk for request_id, pk, stored in names if name in map(full_name, stored or ())}


def _spellings(bare: str) -> set[str]:
    cpf, cnpj = bare.zfill(11), bare.zfill(14)
    dotted = (
        f"{cpf[:3]}.{cpf[3:6]}.{cpf[6:9]}-{cpf[9:]}",
        f"{cnpj[:2]}.{cnpj[2:5]}.{cnpj[5:8]}/{cnpj[8:12]}-{cnpj[12:]}",
    )
    return {bare, cpf, cnpj, *dotted}


def _loose_deliveries() -> Iterator[int]:
    """Newest first, within each kind. No search term leads to these."""
    kinds: list[Iterable[int]] = [
        Delivery.objects.filter(REFUSED).order_by("-received_at", "-id").values_list("id", flat=True),
        AnyReading.objects.filter(DOUBTFUL).values_list("delivery", flat=True),
        SetAside.objects.values_list("delivery", flat=True),
        Event.objects.filter(payment=None, erased_at=None).values_list("delivery", flat=True),
    ]
    return iter(dict.fromkeys(pk for ids in kinds for pk in ids))


def _every_delivery() -> Iterator[int]:
    after = 0
    while ids := list(Delivery.objects.filter(id__gt=after).order_by("id").values_list("id", flat=True)[:10_000]):
        yield from ids
        after = ids[-1]


def loose_texts() -> Iterator[str]:
    return map(_text, _deliveries(_loose_deliveries()))


def _mentioning(person: Person, ids: Iterable[int]) -> Iterator[Body]:
    sources = Source.objects.in_bulk()
    return (Body(sources[one.source_id], one) for one in _deliveries(ids) if person.is_mentioned_in(_text(one)))


def _deliveries(ids: Iterable[int]) -> Iterator[Delivery]:
    ids = iter(ids)
    some: Collection[int]
    while some := list(islice(ids, BODIES_AT_ONCE * 4)):
        yield from Delivery.objects.filter(id__any=some).order_by("id")


def _text(delivery: Delivery, exact: bool = False) -> str:
    """Unless `exact`, it is not parsed, and may show a number that is only an amount."""
    body = bytes(delivery.body)
    said = text_of(body) if exact else body.replace(b"\0", b"").decode(errors="replace")
    return "\n".join([said, *delivery.headers, *delivery.headers.values()])
