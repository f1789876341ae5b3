"""Handlers' errors and destinations' answers, which may quote anything that they were given."""

import re
from collections.abc import Collection

from django.db.models import Q, QuerySet

from ingest.actions.attention.checking import lock_items
from ingest.models import bulk
from ingest.models.attention import Item
from ingest.models.changes import Change
from ingest.models.runs import Attempt, AttemptOutcome, Run
from ingest.rules.persons import ERASED

_KIND = re.compile(r"(?:[A-Za-z_][\w.]{0,80}(?=: |$)|HTTP \d{3})", re.ASCII)
_OUR_WORDS = (AttemptOutcome.TIMEOUT, AttemptOutcome.CRASH, AttemptOutcome.INTERRUPTED)


def runs_of(event_ids: Collection[int], row_ids: Collection[int]) -> QuerySet[Run]:
    changes = list(Change.objects.filter(payment_id__any=row_ids).values_list("id", flat=True))
    return Run.objects.filter(Q(event_id__any=event_ids) | Q(change_id__any=changes))


def erase(runs: QuerySet[Run]) -> int:
    """Returns how many runs had something to erase. The kind of each error stays, so failures still group."""
    rows = list(runs.order_by("id").values_list("id", "error", "cause"))
    attempts = Attempt.objects.filter(run_id__any=[row[0] for row in rows]).exclude(error="", traceback="", answer="")
    changed, ours, touched = [], set(), set()
    for pk, run_id, outcome, error, traceback, answer in attempts.values_list(
        "id", "run_id", "outcome", "error", "traceback", "answer"
    ):
        ours |= {error} if outcome in _OUR_WORDS else set()
        new = (error if error in ours else _kind_of(error), traceback and ERASED, answer and ERASED)
        if new != (error, traceback, answer):
            changed.append({"id": pk, **dict(zip(("error", "traceback", "answer"), new, strict=True))})
            touched.add(run_id)
    bulk.update(Attempt, changed)
    causes = {}
    for pk, error, cause in rows:
        # An attempt may end meanwhile, and its error must not be replaced by an older one.
        if error not in ours and (kind := _kind_of(error)) != error:
            Run.objects.filter(pk=pk, error=error).update(error=kind, cause=cause and kind)
            touched.add(pk)
            causes[cause] = kind
    _erase_from_items(causes)
    return len(touched)


def _erase_from_items(causes: dict[str, str]) -> None:
    """The item of a group of failures quotes their cause, also after it has closed."""
    if causes:
        lock_items(wait=True)
        for item in Item.objects.filter(payment=None, details__cause__in=list(causes)):
            Item.objects.filter(pk=item.pk).update(details=item.details | {"cause": causes[item.details["cause"]]})


def _kind_of(error: str) -> str:
    if not (found := _KIND.match(error)):
        return error and ERASED
    return error if found[0] == error else f"{found[0]}: {ERASED}"
