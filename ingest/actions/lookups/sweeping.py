"""A sweep's steps: it lists a period at the provider, a page at a step, and fills in what is missing."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import asdict, replace
from datetime import date, datetime
from itertools import groupby

from django.conf import settings
from django.db.models import F, QuerySet

from ingest.actions.lookups import asking, rows, stepping
from ingest.actions.lookups.client import Client
from ingest.models.events import Event
from ingest.models.lookups import CheckedDay, Sweep
from ingest.models.payments import Payment
from ingest.models.sources import Source
from ingest.rules.content import digest
from ingest.rules.facts import MIRRORS, PAID, Kind
from ingest.rules.looked_up import OpenRow
from ingest.rules.providers.api import DAY, Period, Query
from ingest.rules.sweeping import Listed, Listing, Progress
from ingest.rules.troubles import Failure

# A sweep takes up to this many days at once, and fewer if they hold more than this many payments.
DAYS_AT_ONCE, PAYMENTS_AT_ONCE = 7, 5000


def step(sweep: Sweep, now: datetime) -> bool:
    return stepping.step(sweep, now, _work)


def _work(sweep: Sweep, client: Client) -> None:
    progress = Progress.from_json(sweep.progress) if sweep.progress else _begin(sweep, client)
    period = replace(sweep.period, first=sweep.next_day, last=date.fromisoformat(progress.last_day))
    if progress.unlinked:
        _link(sweep, client, period, progress)
    elif len(progress.whole) < len(queries := client.api.during(period)):
        _read_page(sweep, client, period, progress, queries[len(progress.whole)])
    else:
        _ask_about_unlisted(sweep, client, period, progress)


def _begin(sweep: Sweep, client: Client) -> Progress:
    period = replace(sweep.period, first=sweep.next_day)
    period = replace(period, last=min(period.last, period.first + DAY * (DAYS_AT_ONCE - 1)))
    while len(period.days) > 1 and _started(sweep.source, period)[PAYMENTS_AT_ONCE:].exists():
        period = replace(period, last=period.days[len(period.days) // 2 - 1])
    expected = _started(sweep.source, period.widened).count() // client.api.page_size
    progress = Progress(str(period.last), client.now.isoformat(), max(settings.RECIBO_SWEEP_PAGES, 3 * expected))
    if not client.api.lists_references:
        unlinked = _settled(sweep.source, period.widened).filter(kind=Kind.PAYOUT, end_to_end_id=None)
        progress.unlinked = list(unlinked.values_list("pk", flat=True))
    return progress


def _link(sweep: Sweep, client: Client, period: Period, progress: Progress) -> None:
    """Learn a payout's end-to-end id, without which its row in the list would become a second payment."""
    payment = Payment.objects.filter(pk=progress.unlinked.pop()).first()
    found = asking.inquire_after(client, payment).rows if payment else []
    with stepping.saving(sweep, now := client.now):
        _take(sweep, period, found, now, with_orphans=True)
        sweep.progress = asdict(progress)


def _settled(source: Source, period: Period) -> QuerySet[Payment]:
    paid = Payment.objects.filter(source=source, state__in=PAID).exclude(kind__in=MIRRORS)
    return paid.filter(settled_at__gte=period.start, settled_at__lt=period.end)


def _started(source: Source, period: Period) -> QuerySet[Payment]:
    return Payment.objects.filter(source=source, started_at__gte=period.start, started_at__lt=period.end)


def _read_page(sweep: Sweep, client: Client, period: Period, progress: Progress, query: Query) -> None:
    listing = progress.listing
    page = client.page(query, listing.place, listing.page_size(client.api.page_size))
    opened = rows.open_rows(sweep.source, query.resource, page.rows)
    days = {row.id: str(day) if (day := row.day_in(period)) else None for row in opened}
    place, ids = {"query": len(progress.whole), "reading": listing.reading}, digest(*days)
    with stepping.saving(sweep, now := client.now):
        # A return may be listed before its payment, so it is called an orphan only in a later reading.
        taken = _take(sweep, period, [row for row in opened if days[row.id]], now, listing.reading > 0)
        seen = rows.vouch(sweep.source, opened)
        unclear = {row.id for row in taken.unclear}
        listed = [Listed(id, day, id in unclear) for id, day in days.items()]
        is_repeated = bool(listed) and sweep.swept_pages.filter(digest=ids, **place).exists()
        sweep.swept_pages.create(digest=ids, rows=listed, payment_ids=sorted(seen), **place)
        try:
            if listing.turn(page, is_repeated, progress.most_pages):
                readings = (_listed(sweep, place["query"], one) for one in (listing.reading, listing.sound))
                if listing.judge(next(readings), next(readings), list(map(str, _ended(period, progress)))):
                    progress.whole, progress.listing = [*progress.whole, listing.reading], Listing()
        except Failure as failure:  # Raised from here, it would take this page's rows with it.
            sweep.finished_at, sweep.trouble, sweep.trouble_number = now, failure.trouble, failure.number
        sweep.pages, sweep.progress = sweep.pages + 1, asdict(progress)


def _take(sweep: Sweep, period: Period, opened: list[OpenRow], now: datetime, with_orphans: bool) -> rows.Taken:
    taken = rows.take(sweep.source, opened, now, with_orphans)
    for day, count in Counter(row.day_in(period) or period.first for row in taken.missed).items():
        _day(sweep, day).update(missed=F("missed") + count)
    sweep.missed += len(taken.missed)
    return taken


def _ask_about_unlisted(sweep: Sweep, client: Client, period: Period, progress: Progress) -> None:
    """A list may file a payment under another day than we do, so each that it lacks is asked about by its ids."""
    if progress.unlisted is None:
        progress.unlisted = _unlisted(sweep, client, period)
    payment = Payment.objects.filter(pk=progress.unlisted.pop()).first() if progress.unlisted else None
    inquiry = asking.inquire_after(client, payment) if payment else asking.Inquiry()
    with stepping.saving(sweep, now := client.now):
        _take(sweep, period, inquiry.rows, now, with_orphans=True)
        sweep.absent += bool(payment and asking.note_absence(payment, inquiry, now))
        sweep.progress = asdict(progress)
        if not progress.unlisted:
            _finish_days(sweep, client, period, progress)


def _unlisted(sweep: Sweep, client: Client, period: Period) -> list[int]:
    seen = {pk for ids in sweep.swept_pages.values_list("payment_ids", flat=True) for pk in ids}
    others = set(_settled(sweep.source, period).values_list("pk", flat=True)) - seen
    events = Event.objects.filter(payment_id__any=others, request=None).select_related("payment").order_by("payment")
    return [
        payment.pk
        for payment, own in groupby(events.iterator(), lambda event: event.payment)
        if payment and asking.is_expected(client, payment, [event.facts for event in own])
    ]


def _finish_days(sweep: Sweep, client: Client, period: Period, progress: Progress) -> None:
    whole = [row for query, one in enumerate(progress.whole) for row in set(_listed(sweep, query, one)) if row.day]
    listed, unclear = Counter(row.day for row in whole), Counter(row.day for row in whole if row.unclear)
    for day in _ended(period, progress):
        counts = {"listed": listed[str(day)], "unclear": unclear[str(day)]}
        _day(sweep, day).update(checked_at=client.now, gaps=list(client.api.gaps), **counts)
    sweep.swept_pages.all().delete()
    sweep.listed, sweep.unclear = sweep.listed + listed.total(), sweep.unclear + unclear.total()
    sweep.next_day, sweep.progress = period.last + DAY, None
    if period.last == sweep.last_day:
        sweep.finished_at = client.now


def _ended(period: Period, progress: Progress) -> Iterable[date]:
    """The days that were over before the first page was asked for."""
    over_by = datetime.fromisoformat(progress.began_at) - asking.LISTED_WITHIN
    return [day for day in period.days if day < over_by.astimezone(period.zone).date()]


def _listed(sweep: Sweep, query: int, reading: int | None) -> list[Listed]:
    pages = sweep.swept_pages.filter(query=query, reading=reading) if reading is not None else []
    return [Listed(*row) for page in pages for row in page.rows]


def _day(sweep: Sweep, day: date) -> QuerySet[CheckedDay]:
    row = CheckedDay.objects.get_or_create(source=sweep.source, time_zone=sweep.time_zone, day=day)[0]
    return CheckedDay.objects.filter(pk=row.pk)
