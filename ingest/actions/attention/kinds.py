"""Each kind of item: how its causes are found, what it is called and what to do. A new kind is one entry here."""

from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING

from django.db.models import F
from django.utils.translation import gettext_lazy as _

from ingest.actions import books
from ingest.actions.attention import expecting, money, pipeline, plugins, providers, reconciling
from ingest.actions.attention.causes import Few, Many
from ingest.actions.attention.health import Condition
from ingest.models.attention import Concern

if TYPE_CHECKING:
    from django_stubs_ext import StrOrPromise


@dataclass(frozen=True)
class Kind:
    causes: Few | Many
    title: "StrOrPromise"
    advice: "StrOrPromise"
    about_money: bool = True  # Only those who can act on money may dismiss it.
    successors: tuple[Concern, ...] = ()  # The kinds that it may turn into, for the same source or handler.


KINDS = {
    Concern.UNANNOUNCED: Kind(
        Many(expecting.unannounced, F("started_at"), money.mark_of("settled_at")),
        _("Payout that nobody announced"),
        _(
            "Your code did not ask for it, so the provider's API key may be stolen. Find out who did now. "
            "If nobody of yours did, revoke the key and call the provider."
        ),
    ),
    Concern.NO_WORKER: Kind(
        Few(pipeline.no_worker, must_last=True),
        _("No live worker"),
        _("Start “recibo worker”. Deliveries are still stored, but none is read or handled."),
        about_money=False,
    ),
    Concern.NO_JOBS: Kind(
        Few(pipeline.no_jobs, must_last=True),
        _("Long jobs are not running"),
        _("Run “recibo doctor” and mend Redis. Payments and handlers go on, but work such as reprocessing waits."),
        about_money=False,
    ),
    Concern.NO_PROVIDER: Kind(
        Few(plugins.not_installed),
        _("Provider not installed"),
        _("Its deliveries are answered 503 and are not kept. Install its package again, and restart Recibo."),
    ),
    Concern.REFUSED: Kind(
        Few(partial(pipeline.sources_that_are, Condition.REFUSED)),
        _("Every delivery is refused"),
        _("Open a refused delivery to see the cause. Fix it, then check the quarantine again to recover the rest."),
        successors=(Concern.SILENT, Concern.RECOVERABLE),
    ),
    Concern.RECOVERABLE: Kind(
        Few(pipeline.recoverable),
        _("Deliveries to recover"),
        _("They are in no payment and no total, and the quarantine does not keep them for good. Recover them."),
    ),
    Concern.SET_ASIDE: Kind(
        Few(plugins.set_aside),
        _("Deliveries that could not be read"),
        _("They are kept, and are in no payment and no total. Open one to see why, and to have it read again."),
    ),
    Concern.UNCHECKED: Kind(
        Few(plugins.unchecked),
        _("Deliveries that could not be checked"),
        _("The provider's code failed on them, and the log says how. Mend it, then check the quarantine again."),
    ),
    Concern.IMBALANCE: Kind(
        Many(books.disagreeing),
        _("The journal does not add up"),
        _(
            "This payment differs from the sum of its changes. Run “recibo check-books” for the figures, "
            "then rebuild its source."
        ),
    ),
    Concern.DISPUTE: Kind(
        Many(money.disputed, money.DEADLINE, money.mark_of("deadline", "blocked")),
        _("Open dispute"),
        _("Send the defence in the provider's portal before the deadline, or accept the refund."),
    ),
    Concern.PAID_TWICE: Kind(
        Many(money.paid_twice, mark=money.times_paid(), candidates=money.firsts_paid_twice),
        _("Paid twice"),
        _("Check whether each payment was meant. If not, have the extra one returned."),
    ),
    Concern.REVERSAL: Kind(
        Many(money.reversed_, mark=F("state")),
        _("Outcome reversed"),
        _("The provider changed a final outcome. Correct your own records and tell the customer, then dismiss this."),
    ),
    Concern.CONFLICT: Kind(
        Many(money.in_conflict, mark=F("conflict")),
        _("Conflicting events"),
        _("Do not resend. Ask the provider what happened, and record the outcome on the payment's page."),
    ),
    Concern.ABSENT: Kind(
        Many(providers.absent),
        _("Unknown to the provider"),
        _(
            "It settled by our records, but the provider's API does not know it, or not as settled. Check that the "
            "credentials are of this account, and ask the provider. If it never happened, record that, and replace "
            "the webhook's secret."
        ),
    ),
    Concern.APPROVAL: Kind(
        Many(money.awaiting_approval),
        _("Outcome waiting for approval"),
        _("It contradicts the provider. Someone other than its author has to approve or decline it."),
    ),
    Concern.UNEXPECTED: Kind(
        expecting.ManyExpectations(expecting.differing, F("payment__changed_at")),
        _("Payment differs from its expectation"),
        _("It settled with another amount or direction than your code announced. Find out which is right."),
    ),
    Concern.BACKLOG: Kind(
        Few(pipeline.old_backlog),
        _("Old backlog"),
        _("Check that a worker is running and has this work's handler. If it is only busy, add a worker."),
        about_money=False,
    ),
    Concern.FAILING: Kind(
        Few(pipeline.failing_handlers),
        _("Handler or destination keeps failing"),
        _("Open a run to see the error, and fix the cause. Then press Retry now, or Resume, on the Handlers page."),
        successors=(Concern.FAILURES, Concern.STRANDED),
    ),
    Concern.FAILURES: Kind(
        Few(pipeline.failure_groups),
        _("Handler failures"),
        _("Fix the cause and reprocess the group, or mark its runs as handled another way."),
        successors=(Concern.FAILURES, Concern.STRANDED),
    ),
    Concern.STRANDED: Kind(
        Few(pipeline.stranded_failures),
        _("Failures that cannot be reprocessed"),
        _("Their handler or destination is gone. Once their work is done, mark them as handled another way."),
        successors=(Concern.FAILURES,),
    ),
    Concern.PROBLEM: Kind(
        Few(pipeline.events_with_problems),
        _("Events with a field that cannot be read"),
        _("They are in no payment and no total. See which keys came, correct the source's fields, and rebuild."),
    ),
    Concern.QUEUED: Kind(
        Many(money.queued, overdue=True),
        _("Payout queued too long"),
        _("Do not resend: it may still be sent. Ask the provider for the outcome."),
    ),
    Concern.HELD: Kind(
        Many(money.held, overdue=True),
        _("Payout held too long"),
        _("Do not resend: it may still settle. Ask the provider about the review."),
    ),
    Concern.PROCESSING: Kind(
        Many(money.processing, overdue=True),
        _("Payout processing too long"),
        _("Do not resend. Its last webhook may be lost: ask the provider for a replay, or record the outcome."),
    ),
    Concern.OVERDUE: Kind(
        expecting.ManyExpectations(expecting.overdue, F("due_at"), overdue=True),
        _("Expected payment is overdue"),
        _("Do not resend: its webhook may be lost. Ask the provider, then record it or cancel the expectation."),
    ),
    Concern.UNCONFIRMED: Kind(
        Many(money.unconfirmed),
        _("Unconfirmed refund"),
        _("The money was either refunded or released. Ask the provider for the dispute's result."),
    ),
    Concern.UNKNOWN_NET: Kind(
        Many(money.of_unknown_net, mark=F("returned")),
        _("Amount unknown"),
        _("It is in no total. Ask the provider to replay the event that settled it, or record the outcome."),
    ),
    Concern.DIFFERENCES: Kind(
        Few(reconciling.open_differences),
        _("Differences in the books"),
        _("Correct the books and reconcile again, link each row to its payment, or explain it."),
    ),
    Concern.API: Kind(
        Few(providers.failing_apis),
        _("Provider's API cannot be used"),
        _("Missed webhooks go unnoticed meanwhile. Mend the cause, then test the credentials on the source's page."),
        about_money=False,
    ),
    Concern.SILENT: Kind(
        Few(partial(pipeline.sources_that_are, Condition.SILENT)),
        _("Silent source"),
        _("Check the webhook's registration and that its URL can be reached. If quiet is normal, raise its threshold."),
        about_money=False,
        successors=(Concern.REFUSED,),
    ),
    Concern.QUARANTINE: Kind(
        Few(pipeline.full_quarantines),
        _("Quarantine nearly full"),
        _("Refusals past the bound are dropped for good. Recover the genuine ones, or block whoever sends the rest."),
        about_money=False,
    ),
    Concern.DOUBTFUL: Kind(
        Few(pipeline.doubtful_duplicates),
        _("Doubtful duplicates"),
        _("Compare each with the event that it repeats. If it is something new, turn it into an event."),
    ),
    Concern.UNREADABLE: Kind(
        Few(pipeline.unreadable_events),
        _("Unreadable events"),
        _("They are signed, but hold no JSON object or no type. Look at one, and ask the provider what it sent."),
        about_money=False,
    ),
    Concern.UNKNOWN_TYPE: Kind(
        Few(pipeline.unknown_types),
        _("Unknown event type"),
        _("Handlers get these events, but they are in no payment. If they move no money, dismiss this."),
        about_money=False,
    ),
}
