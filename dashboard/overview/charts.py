"""The geometry of the charts. Lengths are shares of the drawing, so it fits any width and its text keeps its size."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import count

from babel.numbers import format_compact_decimal

from dashboard.common import formats

GAP = 0.24  # Of a bar's slot.
THINNEST = 1.5  # Percent of the height: one refusal among thousands still shows, and can be clicked.


@dataclass(frozen=True)
class Figure:
    label: str
    count: int
    url: str
    tone: str = ""


@dataclass(frozen=True)
class Column:
    name: str
    tick: str
    figures: Sequence[Figure]  # From the bottom up.


@dataclass(frozen=True)
class Segment:
    figure: Figure
    y: str
    height: str


@dataclass(frozen=True)
class Bar:
    column: Column
    x: str
    middle: str
    width: str
    segments: list[Segment]


@dataclass(frozen=True)
class Chart:
    lines: list[tuple[str, str]]  # A value on the axis, and its y.
    bars: list[Bar]


def stacked(columns: Sequence[Column]) -> Chart:
    values = axis(max(sum(figure.count for figure in column.figures) for column in columns))
    slot, bars = 100 / len(columns), []
    for position, column in enumerate(columns):
        top, segments = 100.0, []
        for figure in column.figures:
            if figure.count:
                height = max(100 * figure.count / values[-1], THINNEST)
                top -= height
                segments.append(Segment(figure, _percent(top), _percent(height)))
        x, middle = slot * (position + GAP / 2), slot * (position + 0.5)
        bars.append(Bar(column, _percent(x), _percent(middle), _percent(slot * (1 - GAP)), segments))
    return Chart([(_short(value), _percent(100 - 100 * value / values[-1])) for value in values], bars)


def shares(figures: Sequence[Figure], total: int) -> list[tuple[Figure, str]]:
    """Each figure with the length of its bar as a share of the total."""
    return [(figure, _percent(figure.count and max(100 * figure.count / total, THINNEST))) for figure in figures]


def axis(highest: int) -> range:
    """Round values from zero to `highest` or just above, in at most five steps."""
    step = next(size for power in count() for digit in (1, 2, 5) if (size := digit * 10**power) * 5 >= highest)
    return range(0, max(highest, 4) + step, step)


def _percent(value: float) -> str:
    return f"{value:.2f}%"


def _short(value: int) -> str:
    return format_compact_decimal(value, locale=formats.locale(), fraction_digits=1)
