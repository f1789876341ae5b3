"""How a kind's present causes are compared with its items."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any, Self

from django.db.models import Expression, F, OuterRef, QuerySet, Subquery, TextField, Value
from django.db.models.functions import Cast

from ingest.models.attention import Item, Items
from ingest.models.bulk import ExistsByRow
from ingest.models.payments import Payment


@dataclass(frozen=True, slots=True)
class Cause:
    """One reason for attention. Each field is written to the `Item` column of the same name."""

    key: str
    due_at: datetime
    mark: str = ""
    source_id: int | None = None
    payment_id: int | None = None
    details: dict[str, Any] = field(default_factory=dict)
    size: int | None = None

    @classmethod
    def of(cls, item: Item, **details: Any) -> Self:
        """An item's own cause again, which keeps it open while it is not known whether the cause is gone."""
        return cls(item.key, item.due_at, item.mark, item.source_id, item.payment_id, item.details | details, item.size)


@dataclass(frozen=True)
class Few:
    """A kind with a cause for each source, handler or group, all of which are read at every check."""

    find: Callable[[datetime], Iterable[Cause]]
    must_last: bool = False  # One check is no proof: after a restart or an outage, heartbeats are old for a moment.

    def compare(self, items: Items, now: datetime) -> tuple[Items, Iterable[Cause]]:
        """The items whose cause is gone, and the causes to write."""
        causes = list(self.find(now))
        return items.exclude(key__in=[cause.key for cause in causes]), causes


@dataclass(frozen=True)
class Many:
    """A kind with a cause for each payment. There may be thousands, so SQL picks out the new and changed ones."""

    find: Callable[[datetime], QuerySet[Any]]
    due_at: Expression | F = field(default=F("changed_at"))
    mark: Expression | F | Subquery = field(default=Value(""))
    overdue: bool = False  # Its cause is an event that has not come, which may only be waiting to be read.
    candidates: Callable[[], list[int]] | None = None  # A quick way to their ids, if `find` has to try many rows.

    def compare(self, items: Items, now: datetime) -> tuple[Items, Iterable[Cause]]:
        payments = self.find(now)
        gone = items.exclude(ExistsByRow(payments.filter(pk=OuterRef("payment"))))
        return gone, self._changed(payments.filter(id__any=self.candidates()) if self.candidates else payments, items)

    def _changed(self, payments: QuerySet[Payment], items: Items) -> Iterator[Cause]:
        same = items.filter(key=OuterRef("key"), mark=OuterRef("mark"), due_at=OuterRef("due_at"))
        described = payments.annotate(
            key=Cast("pk", TextField()), mark=Cast(self.mark, TextField()), due_at=self.due_at
        )
        for row in described.exclude(ExistsByRow(same)).values_list("key", "due_at", "mark", "source", "pk").iterator():
            yield Cause(*row)
