"""Staff's latest searches, refused forms and messages, and the addresses that sent forms led to."""

from base64 import b64decode
from dataclasses import replace
from datetime import datetime

from django.contrib.sessions.backends.db import SessionStore
from django.contrib.sessions.models import Session
from django.db import connection

from ingest.rules.blanking import leaves
from ingest.rules.persons import Person

KEYS = ("searches", "draft", "_messages")


def erase(person: Person, now: datetime) -> int:
    """Nobody is signed out. Returns how many sessions mentioned the person."""
    person, count = replace(person, words=person.name_words), 0
    Session.objects.filter(expire_date__lt=now).delete()
    for session in Session.objects.select_for_update().order_by("pk"):
        if not (data := session.get_decoded()):  # It was signed with an earlier key.
            session.delete()
        elif theirs := [key for key in KEYS if any(person.is_mentioned_in(text) for _, text in leaves(data.get(key)))]:
            session.session_data = SessionStore().encode({key: data[key] for key in data.keys() - theirs})
            session.save()
            count += 1
    _erase_cached(person)
    return count


def _erase_cached(person: Person) -> None:
    """Django's cache cannot be listed, but its table can."""
    with connection.cursor() as cursor:
        cursor.execute("SELECT cache_key, value FROM recibo_cache")
        keys = [key for key, value in cursor if person.is_mentioned_in(b64decode(value).decode(errors="replace"))]
        cursor.execute("DELETE FROM recibo_cache WHERE cache_key = ANY(%s)", [keys])
