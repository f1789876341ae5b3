"""Lays out a payment's path: the main line on top, detours and failures below it."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

from babel.dates import format_date
from django.utils import timezone
from django.utils.translation import gettext as _

from dashboard.common import badges, formats
from ingest.rules.facts import OPEN, PAID, State
from ingest.rules.path import Step, Visit

WIDTH, HEIGHT, GAP, ROW, MARGIN = 164, 62, 40, 78, 4
LONGEST_DAY = 13  # Characters. A longer date would not fit in a node.
DETOURS = (State.QUEUED, State.HELD)
ON_THE_WAY = (Visit.PASSED, Visit.CURRENT, Visit.MISSING)


@dataclass(frozen=True)
class Node:
    step: Step
    x: int
    y: int

    @property
    def tone(self) -> str:
        return badges.tone_of(self.step.state) if self.step.visit == Visit.CURRENT else "neutral"

    @property
    def time(self) -> str:
        if self.step.visit == Visit.MISSING:
            return _("Its event never came")
        if not self.step.at:
            return ""
        local = timezone.localtime(self.step.at)
        day = formats.day(local)
        return f"{day if len(day) <= LONGEST_DAY else format_date(local, 'short', formats.locale())} {local:%H:%M}"

    @property
    def remark(self) -> str:
        if self.step.visit == Visit.OVERRULED:
            return _("Overruled")
        if self.step.stayed is None:
            return ""
        wording = _("%(length)s so far") if self.step.visit == Visit.CURRENT else _("for %(length)s")
        return wording % {"length": formats.duration(self.step.stayed)}


@dataclass(frozen=True)
class Drawing:
    nodes: list[Node]
    lines: list[tuple[str, str]]  # SVG path data, and a class.
    width: int
    height: int

    @property
    def zone(self) -> str:
        return next((formats.zone(node.step.at) for node in self.nodes if node.step.at), "")


def draw(steps: Sequence[Step]) -> Drawing:
    start = Node(Step(State.CREATED, Visit.PASSED), MARGIN * 2 - WIDTH, MARGIN)  # Only its right edge is drawn.
    opens = [step for step in steps if step.state in OPEN]
    ends = [step for step in steps if step.state not in (*OPEN, *PAID[1:])]
    chain = [start, *(_node(step, column, step.state in DETOURS) for column, step in enumerate(opens))]
    endings = [_node(step, len(opens), row) for row, step in enumerate(ends)]
    returns = [_node(step, len(opens) + 1, 0) for step in steps if step.state in PAID[1:]]

    main = [node for node in chain if node.step.state not in DETOURS]
    possible = [*pairwise(chain), *pairwise(main), *((endings[0], node) for node in returns)]
    possible += [(last, ending) for last in {chain[-1], main[-1]} for ending in endings]
    walked = [node for node in chain if node.step.visit in ON_THE_WAY]
    taken = [*pairwise(walked), *((walked[-1], ending) for ending in endings), *((endings[0], end) for end in returns)]
    lines = dict.fromkeys((_line(*pair) for pair in possible), "")
    for before, after in taken:
        if after.step.visit in ON_THE_WAY:
            lines[_line(before, after)] = "taken missing" if after.step.visit == Visit.MISSING else "taken"
    nodes = [*chain[1:], *endings, *returns]
    return Drawing(
        nodes,
        sorted(lines.items(), key=lambda line: (line[1], line[0])),  # Taken lines are drawn over the rest.
        max(node.x for node in nodes) + WIDTH + MARGIN,
        max(node.y for node in nodes) + HEIGHT + MARGIN,
    )


def _node(step: Step, column: int, row: int) -> Node:
    return Node(step, MARGIN * 2 + GAP + column * (WIDTH + GAP), MARGIN + row * ROW)


def _line(before: Node, after: Node) -> str:
    """An SVG path: horizontal up to the gap before `after`, then a curve to that node's row."""
    start, end, bend = before.y + HEIGHT // 2, after.y + HEIGHT // 2, after.x - GAP // 2
    return f"M{before.x + WIDTH} {start}H{after.x - GAP}C{bend} {start} {bend} {end} {after.x} {end}"
