"""A person to erase, and the proof: a search of every table, and all that must stay as it was."""

from base64 import b64decode

from django.contrib.sessions.models import Session
from django.db import connection
from django.utils import timezone

from ingest.actions.audit import Actor
from ingest.actions.privacy import erasing, requests
from ingest.models.changes import Change
from ingest.models.events import Event
from ingest.models.payments import Payment
from tests.histories import pix

ADMIN = Actor("admin", "cli")
NAME, CPF, DOTTED, KEY = "Zulmira da Conceição Apagada", "52998224725", "529.982.247-25", "zulmira@example.com"
VALUES = ["Zulmira", "Apagada", CPF, DOTTED, KEY]
ZULMIRA = {"counterparty_name": NAME, "recipient_document": CPF, "recipient_key": KEY}
OTHER_CPF = "11144477735"
FULANA = {"counterparty_name": "Fulana Mantida", "recipient_document": OTHER_CPF}


def payout(number=1, person=ZULMIRA, type="pix.payout.confirmed", **fields):
    return pix(type, number, **person | fields)


def erase(document=CPF, reason="request 1", **options):
    seen = requests.preview(document, options.get("thorough", False))
    return finish(requests.start(ADMIN, seen, reason, timezone.now(), **options))


def finish(erasure):
    while erasing.step(erasure, timezone.now()):
        pass
    return erasure


def dump():
    """Every table as text, with bytes, sessions and the cache decoded."""
    tables = {}
    with connection.cursor() as cursor:
        for table in connection.introspection.table_names():
            cursor.execute(f'SELECT * FROM "{table}"')
            tables[table] = "\n".join(_text(value) for row in cursor.fetchall() for value in row)
        cursor.execute("SELECT value FROM recibo_cache")
        tables["recibo_cache"] += str([b64decode(value) for (value,) in cursor.fetchall()])
    tables["django_session"] += str([session.get_decoded() for session in Session.objects.all()])
    return {table: text.casefold() for table, text in tables.items()}


def _text(value):
    return bytes(value).decode(errors="replace") if isinstance(value, bytes | memoryview) else str(value)


def tables_with(*values):
    """The tables that hold each value, for those that any does."""
    tables = dump()
    found = {value: sorted(table for table, text in tables.items() if value.casefold() in text) for value in values}
    return {value: names for value, names in found.items() if names}


def books():
    """Every column of the payments and the journal but the two that are erased, and the events' identities."""
    columns = [field.attname for field in Payment._meta.fields if field.name not in ("counterparty", "reason")]
    return (
        list(Payment.with_merged.order_by("id").values_list(*columns)),
        list(Change.objects.order_by("id").values_list()),
        list(Event.objects.order_by("id").values_list("fingerprint", "movement_key", "payment", "type", "problem")),
    )
