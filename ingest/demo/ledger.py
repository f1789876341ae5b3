"""A ledger of the demo's PIX payments, as a Brazilian ERP would export it, with a few differences to find."""

import csv
import io
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from zoneinfo import ZoneInfo

from ingest.actions.audit import Actor
from ingest.actions.reconciliation import uploads
from ingest.models.payments import Payment
from ingest.models.reconciliations import Reconciliation
from ingest.models.sources import Source
from ingest.rules.facts import Direction, Kind, State
from ingest.rules.ledger.headers import Choices

NAME = "razao-demo.csv"
Row = tuple[date, str, str, Decimal]


def sample(source: Source, until: date) -> bytes:
    zone = ZoneInfo(source.time_zone)
    end = datetime.combine(until + timedelta(days=1), time.min, zone)
    booked = source.payments.filter(started_at__lt=end).exclude(external_id=None).exclude(amount=None)
    booked = booked.filter(started_at__date__gte=_first_day(source)).order_by("started_at", "pk")

    def row(payment: Payment, slip: int = 0) -> Row:
        amount = (payment.amount or Decimal()) + slip
        day = (payment.settled_at or payment.started_at).astimezone(zone).date()
        return day, str(payment), payment.counterparty, amount if payment.direction == Direction.IN else -amount

    settled = list(booked.filter(settled_at__lt=end))
    rows = [
        row(payment, slip=9 if place % 90 == 20 else 0)  # A typing mistake.
        for place, payment in enumerate(settled)
        if place % 90 != 50  # Never booked.
    ]
    rows += map(row, booked.filter(state=State.FAILED, reason="AC07")[:1])
    rows.append((until, "pedido-000417", "Venda no balcão", Decimal("89.90")))
    unreferenced = source.payments.filter(kind=Kind.COLLECTION, external_id=None, settled_at__lt=end)
    for day, _, payer, amount in map(row, unreferenced.order_by("settled_at")[:1]):
        rows.append((day, "NF 123/2026", payer, amount))  # An id that the provider discards, to be linked.
    return _written(rows)


def of_month(source: Source, month: date) -> bytes:
    """Every movement of the month, the first with a typing mistake. One with no external id goes by its E2E id."""
    moved = source.changes.filter(day__year=month.year, day__month=month.month).exclude(amount=0)
    rows: list[Row] = []
    for change in moved.select_related("payment").order_by("day", "id"):
        name, slip = change.external_id or change.payment.end_to_end_id or "", 0 if rows else 9
        rows.append((change.day, name, change.payment.counterparty, change.amount + slip))
    return _written(rows)


def _first_day(source: Source) -> date:
    return source.created_at.date() - timedelta(days=3)


def _written(rows: list[Row]) -> bytes:
    text = io.StringIO()
    lines = csv.writer(text, delimiter=";")
    lines.writerows(
        [["Relatório de lançamentos (demonstração)"], [], ["Data", "ID Externo", "Descrição", "Valor (R$)"]]
    )
    lines.writerows([f"{day:%d/%m/%Y}", id, words, _reais(amount)] for day, id, words, amount in sorted(rows))
    lines.writerow(["", "", "Total", _reais(sum((amount for *_, amount in rows), Decimal()))])
    return text.getvalue().encode("cp1252")


def reconcile_once(source: Source, data: bytes, until: date, now: datetime) -> None:
    if not Reconciliation.objects.exists():
        draft = uploads.upload(Actor.system(), NAME, data, [source], now)
        uploads.start(Actor.system(), draft, Choices(), (_first_day(source), until))


def _reais(amount: Decimal) -> str:
    return f"{amount:,.2f}".translate(str.maketrans(",.", ".,"))
