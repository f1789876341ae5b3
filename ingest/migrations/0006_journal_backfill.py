"""Turns the stored movements into changes of origin `migration`, for which no handler runs.

Each batch commits by itself and deletes what it has converted, so an interrupted upgrade goes on where it stopped.
It calls none of the rules, which later versions may change.
"""

import hashlib
import json
from collections import defaultdict
from datetime import datetime
from decimal import Decimal
from typing import Any
from uuid import UUID
from zoneinfo import ZoneInfo

from django.db import migrations, transaction
from django.db.models import Q
from django.utils import timezone

BATCH = 1000  # Payments.
TYPES = {
    "settlement": "settled",
    "reversal": "reversed",
    "return": "returned",
    "block": "disputed",
    "release": "disputed",
}
TAKE = """
DELETE FROM ingest_movement_to_convert WHERE payment_id = ANY(ARRAY(
    SELECT DISTINCT payment_id FROM ingest_movement_to_convert WHERE payment_id > %s ORDER BY payment_id LIMIT %s
)) RETURNING payment_id, id, kind, at, amount, fee, net
"""


def note_what_outcomes_saw(apps: Any, schema_editor: Any) -> None:
    events = apps.get_model("ingest", "Event").objects
    for outcome in apps.get_model("ingest", "Outcome").objects.filter(seen={}).iterator():
        own = events.filter(Q(payment=outcome.payment_id, request=None) | Q(request=outcome.payment_id))
        outcome.seen = {
            pk: f"{plain(facts['amount'])} {plain(facts.get('fee', 0))}" if "amount" in facts else ""
            for pk, facts in own.filter(id__lte=outcome.last_event_id).values_list("id", "stored_facts")
        }
        outcome.save(update_fields=["seen"])


def convert(apps: Any, schema_editor: Any) -> None:
    database, last = schema_editor.connection, 0
    while "ingest_movement_to_convert" in database.introspection.table_names():
        with transaction.atomic(), database.cursor() as cursor:
            movements = defaultdict(list)
            for payment_id, _, *movement in sorted(cursor.execute(TAKE, [last, BATCH]).fetchall()):
                movements[payment_id].append(movement)
            if movements:
                convert_batch(apps, movements)
                last = max(movements)
            else:
                cursor.execute("DROP TABLE ingest_movement_to_convert")
                if last:
                    cursor.execute("ANALYZE ingest_change")


def convert_batch(apps: Any, movements: dict[int, list[Any]]) -> None:
    Change, Event, Payment = (apps.get_model("ingest", name) for name in ("Change", "Event", "Payment"))
    events = defaultdict(list)
    keyed = Event.objects.filter(payment__in=movements, movement_key__isnull=False).order_by("id")
    for payment_id, key, facts, at in keyed.values_list("payment", "movement_key", "stored_facts", "received_at"):
        events[payment_id].append((key, facts, datetime.fromisoformat(facts["at"]) if "at" in facts else at))
    changes, now = [], timezone.now()
    keys = [key for some in events.values() for key, _, _ in some]
    used = set(Change.objects.filter(key__in=keys).values_list("key", flat=True))
    for payment in Payment._base_manager.filter(pk__in=movements).select_related("source").order_by("id"):
        own, zone = movements[payment.pk], ZoneInfo(payment.source.time_zone)
        announced = announced_keys(own, events[payment.pk], used)
        for number, (kind, at, amount, fee, net) in enumerate(own):
            day = at.astimezone(zone).date()
            change = Change(
                key=announced.get(number) or new_key(payment, kind, number),
                type=f"payment.{TYPES[kind]}",
                origin="migration",
                movement=kind,
                blocked={"block": amount, "release": -amount}.get(kind, 0),
                stored_payment=packed(payment),
                amount=net + fee,
                fee=fee,
                net=net,
                at=at,
                happened_on=day,
                day=day,
                **{name: getattr(payment, name) for name in ("direction", "external_id", "account", "currency")},
                source_id=payment.source_id,
                payment_id=payment.pk,
                recorded_at=now,
            )
            changes.append(change)
    Change.objects.bulk_create(changes)


def announced_keys(movements: list[Any], events: list[Any], used: set[UUID]) -> dict[int, UUID]:
    """By the movement's place in the list: the key of the events that announced it, best match first."""
    keys: dict[int, UUID] = {}
    for needs_amount, needs_time in ((True, True), (True, False), (False, False)):
        for number, (kind, at, amount, _fee, _net) in enumerate(movements):
            for key, facts, announced_at in events:
                if kind == "return":  # A lost dispute's result announces its refund, without its amount.
                    is_result = facts["effect"] in ("dispute", "block")
                    fits = "state" not in facts and is_result != needs_amount
                    fits = fits and (is_result or Decimal(facts["amount"]) == amount)
                else:
                    fits = (kind, facts.get("state")) in (("settlement", "settled"), ("reversal", "failed"))
                if fits and (announced_at == at or not needs_time) and number not in keys and key not in used:
                    keys[number] = key
                    used.add(key)
    return keys


def new_key(payment: Any, kind: str, number: int) -> UUID:
    """No event announced it, so no handler has had a key for it. A late event inherits this one."""
    named = f"migration {payment.source.name} {payment.pk} {payment.end_to_end_id} {kind} {number}"
    return UUID(hashlib.sha256(named.encode()).hexdigest()[:32])


def packed(payment: Any) -> str:
    words = ("kind", "direction", "state", "dispute", "flags", "external_id", "end_to_end_id", "currency")
    amounts = [getattr(payment, name) for name in ("amount", "fee", "returned", "net", "blocked")]
    values = [*(getattr(payment, name) for name in words), *(None if one is None else plain(one) for one in amounts)]
    return json.dumps([*values, payment.deadline], default=str, ensure_ascii=False, separators=(",", ":"))


def plain(amount: Any) -> str:
    units, _, fraction = f"{Decimal(amount) or Decimal(0):f}".partition(".")
    return f"{units}.{fraction.rstrip('0'):0<2}"


class Migration(migrations.Migration):
    atomic = False
    dependencies = [("ingest", "0005_journal")]
    operations = [migrations.RunPython(note_what_outcomes_saw), migrations.RunPython(convert)]
