"""Tells people of items, by e-mail and in chat: `composing` fills an outbox, and `sending` empties it."""

from datetime import datetime

from ingest.actions.notifications.composing import compose
from ingest.actions.notifications.sending import send_next


def send(now: datetime) -> bool:
    compose(now)
    return send_next(now)
