"""Look-ups: one question about one payment."""

from dataclasses import dataclass, field, replace
from datetime import datetime, timedelta

from django.db import transaction
from django.db.models import Q, QuerySet
from django.utils.translation import gettext as _

from ingest.actions.audit import Actor, record
from ingest.actions.errors import ActionError
from ingest.actions.lookups import rows, stepping
from ingest.actions.lookups.access import access_of
from ingest.actions.lookups.client import Client
from ingest.actions.waking import wake
from ingest.models.events import Event
from ingest.models.lookups import UNFINISHED, Absence, Answer, ApiAccess, Lookup
from ingest.models.payments import Payment
from ingest.models.sources import Source
from ingest.rules.content import LONGEST_TEXT
from ingest.rules.facts import PAID, Facts
from ingest.rules.looked_up import OpenRow
from ingest.rules.providers.api import Query, Question, Row
from ingest.rules.troubles import Failure, Trouble

MOST_PAGES = 3
LISTED_WITHIN = timedelta(minutes=10)  # An API may lag behind its own webhooks.
IDS = ("external_id", "end_to_end_id", "transaction_id")


@dataclass
class Inquiry:
    """What the provider said."""

    was_asked: bool = False
    about: list[OpenRow] = field(default_factory=list)  # The rows of the payment that was asked about.
    rows: list[OpenRow] = field(default_factory=list)  # Other attempts under the same external_id among them.


def ask(actor: Actor, source: Source, now: datetime, payment: Payment | None = None, **known: str) -> Lookup:
    """Start a look-up of a payment, or of `known` ids and a direction. An equal one that is under way is shared."""
    access = access_of(source)
    known = dict.fromkeys([*IDS, "direction"], "") | {name: value.strip() for name, value in known.items()}
    if not payment and not any(known[name] for name in IDS):
        raise ActionError(_("Give an id to ask about."))
    if not all(value.isprintable() and len(value) <= LONGEST_TEXT for value in known.values()):
        raise ActionError(_("That is not an id: it is too long, or holds an invisible character."))
    with transaction.atomic():
        ApiAccess.objects.select_for_update().filter(pk=access.pk).exists()
        same = Lookup.objects.filter(UNFINISHED, source=source, payment=payment, requested_by__isnull=False, **known)
        lookup = same.first() or Lookup.objects.create(
            source=source, payment=payment, requested_by=actor.name[:200], created_at=now, due_at=now, **known
        )
        record(actor, "lookup.ask", payment or source, lookup=lookup.pk)
        wake()
    return lookup


def latest(source: Source, payment: Payment | None = None, **known: str) -> Lookup | None:
    """The last look-up of a payment or of these ids, whoever asked."""
    about = Q(payment=payment) if payment else Q(payment=None, **{name: one for name, one in known.items() if one})
    return Lookup.objects.filter(about, source=source).order_by("-created_at").first()


def payments_found(lookup: Lookup) -> QuerySet[Payment]:
    merged = Payment.with_merged.filter(pk__in=lookup.found).values("merged_into")
    return Payment.objects.filter(Q(pk__in=lookup.found) | Q(pk__any=merged)).order_by("pk")


def step(lookup: Lookup, now: datetime) -> bool:
    return stepping.step(lookup, now, _work)


def _work(lookup: Lookup, client: Client) -> None:
    payment = lookup.payment and (lookup.payment.merged_into or lookup.payment)
    if payment:
        inquiry = inquire_after(client, payment)
    else:
        ids = {name: getattr(lookup, name) for name in IDS}
        inquiry = _inquire(client, Question(client.now, direction=lookup.direction, **ids), set(ids.values()))
    with stepping.saving(lookup, now := client.now):
        taken = rows.take(lookup.source, inquiry.rows, now)
        if not inquiry.about:
            lookup.answer = Answer.UNKNOWN if inquiry.was_asked else Answer.UNASKABLE
        elif taken.unclear:
            lookup.answer = Answer.UNCLEAR
        else:
            lookup.answer = Answer.NEWS if taken.stored else Answer.KNOWN
        states = {facts.state for row in inquiry.about for facts in row.said if facts.effect}
        lookup.state = states.pop() if len(states) == 1 else None
        lookup.found, lookup.finished_at = sorted(rows.payments_of(lookup.source, inquiry.rows)), now
        rows.vouch(lookup.source, inquiry.rows)
        if payment and inquiry.was_asked and is_expected(client, payment, _facts_of(payment)):
            note_absence(payment, inquiry, now)


def note_absence(payment: Payment, inquiry: Inquiry, now: datetime) -> bool:
    """Returns whether the provider fails to bear out a payment that settled by our records."""
    if any(row.vouches for row in inquiry.about):
        Absence.objects.filter(payment=payment).delete()
        return False
    Absence.objects.get_or_create(payment=payment, defaults={"found_at": now})
    return True


def inquire_after(client: Client, payment: Payment) -> Inquiry:
    said = _facts_of(payment)
    own = next((one for facts in said if facts.state and (one := facts.ids.get("transaction_id"))), "")
    own = own or next((one for facts in said if (one := facts.ids.get("original_transaction_id"))), "")
    question = Question(client.now, payment.external_id or "", payment.end_to_end_id or "", own, payment.direction)
    # Another attempt may share its external_id, so that vouches only for a payment with no id of the provider's.
    ids = {question.end_to_end_id, own} - {""} or {question.external_id}
    return _inquire(client, question, ids | {key for facts in said for key in facts.keys})


def is_expected(client: Client, payment: Payment, said: list[Facts]) -> bool:
    """Whether the provider's lists should hold the payment by now."""
    has_settled = payment.state in PAID and payment.settled_at and payment.settled_at < client.now - LISTED_WITHIN
    return bool(has_settled) and any(client.api.lists(facts) for facts in said)


def _facts_of(payment: Payment) -> list[Facts]:
    events = Event.objects.filter(payment=payment).order_by("id")
    return [event.facts for event in (events if payment.is_request else events.filter(request=None))]


def _inquire(client: Client, question: Question, marks: set[str]) -> Inquiry:
    """Tries each query until a row has one of `marks`."""
    if question.direction and question.direction not in client.api.referenced:
        question = replace(question, external_id="")
    inquiry, marks = Inquiry(), marks - {""}
    for query in client.api.find(question):
        opened = rows.open_rows(client.access.source, query.resource, _rows_of(client, query))
        # A filter that the provider ignores gives rows of other payments.
        inquiry.rows += [row for row in opened if row.marks & (marks | {question.external_id}) or not query.paged]
        inquiry.was_asked, inquiry.about = True, [row for row in opened if row.marks & marks]
        if inquiry.about:
            break
    return inquiry


def _rows_of(client: Client, query: Query) -> list[Row]:
    if not query.paged:
        return [row] if (row := client.row(query)) else []
    found: list[Row] = []
    for place in range(MOST_PAGES):
        page = client.page(query, place, client.api.page_size)
        found += page.rows
        if page.more is False or not (page.rows or page.more):
            return found
    raise Failure(Trouble.ENDLESS, MOST_PAGES)
