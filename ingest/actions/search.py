"""Finds payments from whatever a customer has.

Each interpretation of the text (id, document, name, amount) is looked up in its own index. Few hits are returned as
a list of ids. Many hits are returned as the condition itself, since a scan then fills a page quickly.
"""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from functools import reduce
from operator import and_, or_
from typing import Any

from django.db.models import Exists, Max, Min, OuterRef, Q, QuerySet
from django.db.models.functions import Coalesce
from django.utils.formats import number_format
from django.utils.translation import gettext as _

from ingest.actions.errors import ActionError
from ingest.models.events import Event
from ingest.models.payments import Payment, Term
from ingest.rules import search_input
from ingest.rules.terms import id_term, name_terms

LONGEST = 10_000
LONGEST_QUERY = 300  # A longer text is only searched for the ids in it.
FEW = 200
MOST_WORDS = 8
NOTHING = Q(pk__in=[])
_OWN_ID = re.compile("#[0-9]{1,18}")  # A payment's or an event's. A bare number is more likely an amount.
_UUID = re.compile("[0-9A-Fa-f]{8}(-[0-9A-Fa-f]{4}){3}-[0-9A-Fa-f]{12}")


@dataclass(frozen=True)
class Found:
    where: Q
    sort: str = "-id"  # The order in which an index gives the hits.
    in_part: bool = False  # Only an id or a document in the text matched. A receipt's other details may be forged.


@dataclass(frozen=True)
class _Hits:
    where: Q
    many: bool


def find(text: str, near: bool = False) -> Found:
    """With `near`, an id or a document is a hit even if the amount or name typed beside it does not match."""
    if len(text := search_input.tidy(text)) > LONGEST:
        limit = {"count": number_format(LONGEST, force_grouping=True)}
        raise ActionError(_("Search for at most %(count)s characters. Paste only the part with the ids.") % limit)
    spellings = _spellings(text)
    if whole := next((one for spelling in spellings if (one := _find(spelling))), None):
        return whole
    rests = [rest for spelling in spellings for rest, _meant in search_input.with_amounts(spelling)]
    if not near and any(" " not in rest and not rest.isalpha() for rest in rests):
        return Found(NOTHING)
    hits = _ids_within(text)
    if near and not hits:
        documents = (search_input.with_document(one)[1] for one in [*spellings[:1], *rests[:2]])
        hits = _hits(map(_owners, sorted(set().union(*documents))))
    return Found(_any(hits).where, in_part=bool(hits))


def _spellings(text: str) -> list[str]:
    return search_input.spellings(text) if len(text) <= LONGEST_QUERY else []


def _ids_within(text: str) -> list[_Hits]:
    """A bare number counts only as a last resort, and a code that many payments share only if nothing else hits."""
    ids, pix = search_input.possible_ids(text), search_input.pix_ids(text)
    numbers = {one for one in ids if not re.search(r"[^\W\d]", one)}
    hits = _hits(_with_ids(ids - numbers)) or ([] if pix else _hits(_with_ids(numbers)))
    if any(one.many for one in hits):
        return _hits(_with_ids(pix)) or [one for one in hits if not one.many] or hits
    return hits


def _with_ids(ids: set[str]) -> list[Q]:
    """The conditions for payments with any of these ids, in a fixed number of queries."""
    if not ids:
        return []
    events = Event.objects.filter(provider_event_id__any=list(ids)).values_list("payment_id", flat=True)
    return [Q(external_id__any=list(ids)), Q(pk__in=list(events[:FEW])), _owners(*map(id_term, ids))]


def _find(text: str) -> Found | None:
    """An id or a document beats a name, and a whole name beats the start of one."""
    readings = [(text, Q()), *((rest, Q(amount__in=meant)) for rest, meant in search_input.with_amounts(text))]
    by_amount = _hits([Q(amount__in=search_input.amounts(text))])
    for words, amount in readings:
        if exact := _hits(where & amount for where in _exactly(words)):
            return _any([*exact, *(hits for hits in by_amount if not hits.many)])
    people = [(name, amount) for words, amount in readings for name in search_input.name_spellings(words)]
    for words, amount in readings:
        name, documents = search_input.with_document(words)
        if documents:
            owners = _owners(*documents) & amount
            people += [(spelling, owners) for spelling in search_input.name_spellings(name)]
    loose = by_amount + _hits(_named(name) & rest for name, rest in people)
    started = _hits(Q(external_id__startswith=words) & amount for words, amount in readings if words)
    if loose or not any(hits.many for hits in started):
        likely = loose + [hits for hits in started if not hits.many]
        likely = likely or _hits(_named(name, unfinished=True) & rest for name, rest in people)
        return _any(likely) if likely else None
    return Found(_any(started).where, "-external_id")


def stray_events(text: str) -> QuerySet[Event]:
    """Events with this id or external_id that joined no payment."""
    text = search_input.tidy(text)
    ids = [one for one in search_input.possible_ids(text) if not one.isdigit()]
    named = (_event_id(one) | Q(external_id=one) for one in _spellings(text))
    within = Q(provider_event_id__any=ids) | Q(external_id__any=ids) if ids else NOTHING
    return Event.objects.filter(reduce(or_, named, within), payment=None)


def _exactly(text: str) -> list[Q]:
    joined = "".join(text.split())
    events = Event.objects.filter(_event_id(text)).values_list("payment_id", flat=True)
    ids = {text, text.lower()} if _UUID.fullmatch(joined) else {text}  # An E2E id's case matters.
    terms = sorted({*map(id_term, ids), *search_input.document_terms(text)})
    own = _current([int(joined[1:])]) if _OWN_ID.fullmatch(joined) else NOTHING
    return [Q(external_id__in={text, joined}), Q(pk__in=list(events[:FEW])), own, *map(_owners, terms)]


def _owners(*terms: str) -> Q:
    which: dict[str, Any] = {"term": terms[0]} if len(terms) == 1 else {"term__any": list(terms)}
    ids = list(Term.objects.filter(**which).values_list("payment_id", flat=True)[: FEW + 1])
    return _has(**which) if len(ids) > FEW else _current(ids)


def _current(ids: list[int]) -> Q:
    """A QR charge that was paid keeps its own terms, and a hit on it leads to the payment that paid it."""
    rows = Payment.with_merged.filter(pk__in=ids)
    return Q(pk__in=list(rows.values_list(Coalesce("merged_into_id", "id"), flat=True)))


def _named(text: str, unfinished: bool = False) -> Q:
    terms = name_terms(text)[:MOST_WORDS]
    if not terms or not re.search(r"[^\W\d_]", text) or (unfinished and len(terms[-1]) < len("n:abc")):
        return NOTHING
    last = _completed(terms[-1]) if unfinished else _has(term=terms[-1])
    return reduce(and_, (_has(term=term) for term in terms[:-1]), last)


def _completed(start: str) -> Q:
    """Longer words only, since the word itself was tried first. The index gives one word's payments in order."""
    longer = {"term__gt": start, "term__startswith": start}
    first, last = Term.objects.filter(**longer).aggregate(Min("term"), Max("term")).values()
    return _has(term=first) if first and first == last else _has(**longer)


def _has(**term: Any) -> Q:
    return Q(Exists(Term.objects.filter(payment_id=OuterRef("pk"), **term)))


def _event_id(text: str) -> Q:
    joined = "".join(text.split())
    return Q(pk=joined[1:]) if _OWN_ID.fullmatch(joined) else Q(provider_event_id__in={text, joined, joined.lower()})


def _hits(readings: Iterable[Q]) -> list[_Hits]:
    tried = ((where, list(Payment.objects.filter(where).values_list("pk", flat=True)[: FEW + 1])) for where in readings)
    return [_Hits(where if len(ids) > FEW else Q(pk__in=ids), len(ids) > FEW) for where, ids in tried if ids]


def _any(readings: Iterable[_Hits]) -> Found:
    return Found(reduce(or_, (hits.where for hits in readings), NOTHING))
