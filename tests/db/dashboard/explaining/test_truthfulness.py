"""Over random histories, no verdict, badge or reply contradicts the journal, in any language."""

import random
import re
from datetime import UTC, datetime, timedelta
from decimal import Decimal

import pytest
from django.conf import settings
from django.utils import translation
from django.utils.translation import gettext

from dashboard.common import formats
from dashboard.payments.text.reply import reply
from dashboard.payments.text.trace import Trace
from dashboard.payments.text.verdict import findings
from ingest.actions import outcomes
from ingest.actions.audit import Actor
from ingest.models.changes import Change
from ingest.models.payments import row_ids_of
from ingest.rules.facts import State
from ingest.rules.outcomes import Recorded
from tests.histories import make_source, mono, pix, receive

START = datetime(2026, 11, 3, 15, tzinfo=UTC)
PAYOUT = [f"pix.payout.{step}" for step in ("queued", "held", "confirmed", "confirmed", "failed", "failed", "returned")]
PAYOUT += ["pix.return.received"]
CHARGE = ["pix.charge.paid", "pix.charge.paid", "pix.refund.requested", "pix.refund.completed", "pix.payout.returned"]
TRANSFER = [f"bank_transfer_{step}" for step in ("approved", "approved", "rejected", "rejected", "fallback_routing")]

# Each sentence, and what the journal must hold for it to be true.
CLAIMS = {
    "Paid: %(amount)s was sent on %(when)s.": lambda books: books.settled < 0 and not books.returned,
    "Paid: %(amount)s was received on %(when)s.": lambda books: books.settled > 0 and not books.returned,
    "We sent your payment of %(amount)s on %(when)s, and it was confirmed.": lambda books: books.settled < 0,
    "All %(amount)s came back.": lambda books: books.returned == -books.settled > 0,
    "All %(amount)s went back to the payer.": lambda books: books.settled == -books.returned > 0,
    "%(returned)s of %(amount)s came back.": lambda books: 0 < books.returned < -books.settled,
    "%(returned)s of %(amount)s went back to the payer.": lambda books: 0 < -books.returned < books.settled,
    "No money moved. It is safe to try again.": lambda books: not books.net and not books.resend_paid_soon,
    "This payment could not be completed.": lambda books: not books.net,
    "This payment could not be completed because %(reason)s.": lambda books: not books.net,
    "This payment was confirmed at first, and was then reversed.": lambda books: books.reversed and not books.net,
    "Your payment is being processed. There is no need to ask for it again.": lambda books: not books.net,
    "Another attempt was paid.": lambda books: books.resend_paid_soon,
    "Another attempt under this external id was paid. Do not try again.": lambda books: books.resend_paid_soon,
    "Disputed by the payer (%(procedure)s): %(blocked)s is blocked.": lambda books: books.blocked > 0,
}


class Books:
    """One payment in the journal. Its resends are found from what the test sent, and not by the rule under test."""

    def __init__(self, payment, sent):
        changes = list(Change.objects.filter(payment__in=row_ids_of(payment.pk)))
        self.net, self.blocked = sum(one.net for one in changes), sum(one.blocked for one in changes)
        self.settled = sum(one.amount for one in changes if one.movement in ("settlement", "reversal"))
        self.returned = sum(one.amount for one in changes if one.movement == "return")
        self.reversed = any(one.movement == "reversal" for one in changes)
        terms, started = sent[payment.pk]
        resends = [pk for pk, (same, at) in sent.items() if same == terms and started < at < started + timedelta(6)]
        kept = Change.objects.filter(payment__in=resends, payment__net__isnull=False).exclude(payment__state="returned")
        self.resend_paid_soon = sum(one.amount for one in kept) != 0


def live(dice, number, types, sources, at):
    """One attempt at an order. Returns its last event, and what a resend would share with it."""
    amount, document = dice.choice([100, 100, 100, 70]), dice.choice("1112") * 11
    for minute, type in enumerate(dice.choices(types, k=dice.choice([1, 1, 2, 2, 3]))):
        reference, now = f"order-{number // 4}", at + timedelta(minutes=minute)
        if types is TRANSFER:
            fields = {"updated_at": now.isoformat(), "payee": {"document_number": document}}
            body = mono(type, f"t{number}", amount=amount * 100, external_id=reference, **fields)
        else:
            units = dice.choice([30, amount]) if "return" in type or "refund" in type else amount
            party = {"recipient_document" if types is PAYOUT else "payer_document": document}
            status = "settled" if type == "pix.refund.completed" else None
            body = pix(type, number, amount=units * 10_000, external_id=reference, status=status, **party)
            body |= {"reason_code": dice.choice(["AB03", "AB03", "FRAD"])} if "failed" in type else {}
        [event] = receive(sources[types is TRANSFER], body, at=now)
        if dice.random() < 0.1:
            state = dice.choice([State.SETTLED, State.FAILED])
            told = Recorded(state, Decimal(amount), Decimal(0), Decimal(0), now, outcomes.last_event_id(event.payment))
            outcomes.record(Actor.cli(), event.payment, told, "Ticket", now)
    return event, (reference, amount, document)


def pattern(sentence):
    """The sentence in the active language, at the start of a text or after another sentence."""
    parts = [re.escape(part) for part in re.split(r"(%\(\w+\)s)", gettext(sentence))]
    wild = (r"[^\d\s]+\s?[\d.,]+" if re.search("amount|returned|blocked", part) else ".+?" for part in parts[1::2])
    return r"(^|\. )" + parts[0] + "".join(one + text for one, text in zip(wild, parts[2::2], strict=True))


@pytest.mark.django_db
@pytest.mark.slow
def test_nothing_said_contradicts_the_journal():
    dice, sources, sent, made = random.Random(1), [make_source(), make_source("mono", "mono")], {}, set()
    for number in range(4, 100):
        if number % 4 == 0:
            types, at = [PAYOUT, CHARGE, PAYOUT, TRANSFER][number // 4 % 4], START
        at += dice.choice([timedelta(hours=1), timedelta(hours=1), timedelta(days=30)])
        event, terms = live(dice, number, types, sources, at)
        sent[event.payment_id] = terms, at

    for payment in (payment for source in sources for payment in source.payments.select_related("source")):
        books, trace = Books(payment, sent), Trace(payment, payment.changed_at + timedelta(minutes=5))
        if payment.net is not None:  # The badge is the state.
            assert (payment.state in ("settled", "partially_returned", "returned")) == bool(books.settled)
            assert (payment.state in ("partially_returned", "returned")) == bool(books.returned)
        for language, _ in settings.LANGUAGES:
            with translation.override(language):
                texts = [reply(trace), *(text for one in findings(trace) for text in (one.headline, one.advice))]
                for sentence, holds in CLAIMS.items():
                    if any(re.search(pattern(sentence), text) for text in texts):
                        assert payment.net is not None or "blocked" in sentence or "attempt" in sentence, texts
                        assert holds(books), (sentence, texts, vars(books))
                        made.add((language, sentence))
                posted = (books.settled, books.returned, books.blocked)
                if payment.net is not None:
                    rest = " ".join(texts)
                    for amount in sorted(map(abs, posted), reverse=True):
                        rest = rest.replace(formats.money(amount, payment.currency), "")
                    assert not re.search(r"(\$|COP|BRL)\s?\d", rest), (texts, posted)
    assert {(language, sentence) for language, _ in settings.LANGUAGES for sentence in CLAIMS} - made == set()
