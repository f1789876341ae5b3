"""Sorts a payment's dispute events into disputes: by their ids, else by counting openings and endings."""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime, timedelta
from enum import Enum, auto
from itertools import pairwise

from ingest.rules.endings import ranked
from ingest.rules.facts import NO_TIME, UNDECIDED, Dispute, Effect, Entry

# Providers give 2 to 5 days for a defence. Where a dispute names no deadline, the shortest is the estimate.
USUAL_DEFENCE = timedelta(days=2)
_RANK = {stage: rank for rank, stage in enumerate(Dispute)}


class Role(Enum):
    """A dispute has one event of each, as a rule. They are dealt out in this order."""

    REPORT = auto()
    RESULT = auto()
    REFUND = auto()
    BLOCK = auto()
    DEFENCE = auto()
    COMPLETION = auto()  # A refund, or the block's release.


_BY_EFFECT = {Effect.BLOCK: Role.BLOCK, Effect.REFUND: Role.REFUND, Effect.REFUND_OR_RELEASE: Role.COMPLETION}
_BY_STAGE = {Dispute.OPEN: Role.REPORT, Dispute.DEFENDED: Role.DEFENCE}


@dataclass(slots=True)
class Case:
    """One dispute, and its events."""

    id: str = ""  # The provider's.
    entries: list[Entry] = field(default_factory=list)

    @property
    def stage(self) -> Dispute:
        stages = (entry.facts.dispute for entry in self.entries if entry.facts.dispute)
        return max(stages, key=_RANK.__getitem__, default=Dispute.OPEN)

    @property
    def opened_at(self) -> datetime:
        return min(entry.at for entry in self.entries)

    @property
    def deadline(self) -> datetime | None:
        return min((entry.facts.deadline for entry in self.entries if entry.facts.deadline), default=None)

    @property
    def agreeing(self) -> list[Entry]:
        return list(filter(agrees, self.entries))

    def having(self, *roles: Role) -> list[Entry]:
        return [entry for entry in self.entries if _role(entry) in roles]


def agrees(entry: Entry) -> bool:
    """Whether the event gives the result that makes its dispute's doubtful refund a real one."""
    return entry.facts.dispute == Dispute.LOST and entry.facts.effect != Effect.REFUND


def disputes_of(entries: Sequence[Entry]) -> list[Case]:
    """Oldest first. Only what the events say decides, never their order of arrival."""
    if not (disputing := [entry for entry in entries if entry.facts.dispute]):
        return []
    identified: dict[str, Case] = {}
    nameless = defaultdict[Role, list[Entry]](list)
    for entry in ranked(disputing, _in_order):
        if dispute_id := entry.facts.ids.get("dispute_id"):
            identified.setdefault(dispute_id, Case(dispute_id)).entries.append(entry)
        else:
            nameless[_role(entry)].append(entry)
    openings = max(len(nameless[Role.REPORT]), len(nameless[Role.BLOCK]), 1)
    cases = sorted(identified.values(), key=lambda case: (_stated_start(case), case.stage in UNDECIDED, case.id))
    cases = cases or [Case() for _ in range(openings)]
    for role in Role:
        _deal(role, nameless[role], cases)
    conceding = ranked((entry for entry in entries if entry.facts.concedes and not entry.facts.dispute), _in_order)
    for entry, case in zip(conceding, [case for case in cases if case.stage in UNDECIDED], strict=False):
        case.entries.append(replace(entry, facts=replace(entry.facts, effect=Effect.REFUND, dispute=Dispute.LOST)))
    return cases


def shown(cases: Sequence[Case]) -> Case | None:
    """The one that a payment's `dispute` and `deadline` speak of: the most pressing undecided one, else the latest."""
    undecided = [case for case in cases if case.stage in UNDECIDED]
    undecided.sort(key=lambda case: (_RANK[case.stage], not case.deadline, case.deadline or NO_TIME))
    return next(iter(undecided or reversed(cases)), None)


def _deal(role: Role, entries: list[Entry], cases: list[Case]) -> None:
    """The nth event of a role goes to the nth dispute that lacks one, and any left over to the last."""
    if not entries:
        return
    lacking = [case for case in cases if not case.having(role)] or cases
    starts = [_stated_start(case) for case in lacking]
    if role == Role.REFUND:
        lacking.sort(key=lambda case: case.stage != Dispute.LOST)
    # Not every dispute has a block, a defence or a completion. Then stated times tell whose it is, if they differ.
    by_time = (
        role in (Role.BLOCK, Role.DEFENCE, Role.COMPLETION)
        and len(entries) < len(lacking)
        and all(earlier < later for earlier, later in pairwise([NO_TIME, *starts]))
    )
    for number, entry in enumerate(entries):
        if by_time and (at := entry.facts.at):
            number = max(bisect_right(starts, at) - 1, 0)
        lacking[min(number, len(lacking) - 1)].entries.append(entry)


def _role(entry: Entry) -> Role:
    assert entry.facts.effect and entry.facts.dispute
    return _BY_EFFECT.get(entry.facts.effect) or _BY_STAGE.get(entry.facts.dispute, Role.RESULT)


def _stated_start(case: Case) -> datetime:
    return min((entry.facts.at for entry in case.entries if entry.facts.at), default=NO_TIME)


def _in_order(entry: Entry) -> tuple[object, ...]:
    """With no times a lost result comes last, so that it confirms no refund that may be another dispute's release."""
    facts = entry.facts
    return facts.at or NO_TIME, _RANK[facts.dispute or Dispute.OPEN], facts.deadline or NO_TIME
