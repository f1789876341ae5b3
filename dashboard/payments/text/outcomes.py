"""Keeps apart what a colleague recorded by hand and what the provider said."""

from django.utils.translation import gettext as _

from dashboard.common import badges, formats
from dashboard.payments.text.trace import Trace
from ingest.rules.endings import cancels
from ingest.rules.facts import State


def who_recorded(trace: Trace) -> str:
    if not trace.outcomes:
        return ""
    outcome = trace.outcomes[-1]
    return _("%(name)s recorded “%(state)s” by hand on %(when)s.") % {
        "name": outcome.author.username if outcome.author else formats.UNKNOWN,
        "state": badges.word(outcome.state),
        "when": formats.when(outcome.created_at),
    }


def denial(trace: Trace) -> str:
    """What the provider has said since, against the outcome."""
    recorded = trace.outcomes[-1].recorded
    unseen = recorded.unseen(trace.entries)
    if recorded.state == State.SETTLED:
        state = State.CANCELLED if any(map(cancels, unseen)) else State.FAILED
    elif any(entry.facts.state == State.SETTLED for entry in unseen):
        state = State.SETTLED
    else:
        return _("The provider has since reported a return or a dispute, which means that it settled.")
    return _("The provider has since reported “%(state)s”.") % {"state": badges.word(state)}


def is_confirmed(trace: Trace) -> bool:
    steps = [entry for entry in trace.entries if entry.facts.state]
    return bool(trace.outcomes and trace.outcomes[-1].recorded.confirmations(steps))
