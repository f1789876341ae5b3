"""Sends samples through a provider, in this process, with the time that Recibo would allow for each."""

import signal
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import NamedTuple, NoReturn

from ingest.rules import content, messages, sending
from ingest.rules.playing import Player
from ingest.rules.providers import isolation
from ingest.rules.providers.base import Provider
from ingest.rules.providers.request import Request
from ingest.rules.providers.story import Message
from ingest.rules.signatures import Headers, Verdict

RETRY_SECONDS = 3600


class Hung(BaseException):
    """No `except Exception` in a provider can catch it."""


class Attempt(NamedTuple):
    body: bytes
    headers: dict[str, str]
    at: int


@dataclass(frozen=True)
class Sender:
    provider: Provider
    secret: str

    def attempt(self, message: Message, later: int = 0, secret: str = "") -> Attempt:
        at, body = int(message.at.timestamp()) + later, content.encode(message.body)
        return Attempt(*sending.signed(self.provider, body, secret or self.secret, at, message.event_id), at)

    def kept(self, attempt: Attempt) -> Headers:
        return sending.as_kept(self.provider, attempt.headers)

    def verdict(self, attempt: Attempt) -> Verdict:
        with _deadline():
            verdict = sending.verdict_on(self.provider, attempt.body, attempt.headers, self.secret, attempt.at)
            if verdict not in (Verdict.VERIFIED, Verdict.STALE):
                self.provider.diagnose(Request(self.kept(attempt), attempt.body), verdict)
        return verdict

    def passes(self, attempt: Attempt) -> bool:
        return self.verdict(attempt) == Verdict.VERIFIED

    def open(self, attempt: Attempt) -> list[messages.Message]:
        with _deadline():
            opened = messages.open_body(self.provider, "kit", self.provider.dialect(), self.kept(attempt), attempt.body)
        for message in opened or ():
            if message.error:
                raise message.error
            messages.checked(message.facts)
        return opened or []

    def play(self, sent: Sequence[Message], again: bool = False) -> Player:
        player = Player("kit", self.provider)
        for later in (0, RETRY_SECONDS) if again else (0,):
            for message in sent:
                attempt = self.attempt(message, later)
                with _deadline():
                    player.read(attempt.body, self.kept(attempt), message.at)
        return player


@contextmanager
def _deadline() -> Iterator[None]:
    """Only the main thread can be interrupted, and any timer of its is put back."""
    if threading.current_thread() is not threading.main_thread():
        yield
        return

    def interrupt(*_: object) -> NoReturn:
        raise Hung

    handler = signal.signal(signal.SIGALRM, interrupt)
    timer = signal.setitimer(signal.ITIMER_REAL, isolation.SECONDS)
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_REAL, *timer)
        signal.signal(signal.SIGALRM, handler)
