"""Turns histories into requests, with what goes wrong on the way: duplicates, reordering and bad signatures."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from enum import StrEnum, auto
from random import Random
from typing import NamedTuple

from ingest.demo.simulator.histories import History
from ingest.providers import Provider, Verdict, encode
from ingest.rules.providers.story import Message
from ingest.rules.sending import other_secret, signed, verdict_on


class Fault(StrEnum):
    WRONG_SECRET = auto()
    SLOW_CLOCK = auto()
    MILLISECONDS = auto()
    FINAL_NEWLINE = auto()
    NO_SIGNATURE = auto()
    GARBLED = auto()
    UNSIGNED = auto()


class Post(NamedTuple):
    message: Message
    fault: Fault | None = None

    def signed(self, provider: Provider, secret: str, timestamp: int) -> tuple[bytes, dict[str, str]]:
        """The body and headers of one attempt, with "?name" for a query parameter.

        A fault that the provider's scheme would not notice, or could not sign, is replaced by a wrong secret.
        """
        try:
            body, headers = self._with(self.fault, provider, secret, timestamp)
            is_unfit = self.fault and verdict_on(provider, body, headers, secret, timestamp) == Verdict.VERIFIED
        except ValueError:
            if self.fault != Fault.MILLISECONDS:  # As seconds, they are past the last year that a date can hold.
                raise
            is_unfit = True
        if is_unfit:
            body, headers = self._with(Fault.WRONG_SECRET, provider, secret, timestamp)
        return body, {"Content-Type": "application/json", "User-Agent": "Recibo-Simulator", **headers}

    def _with(self, fault: Fault | None, provider: Provider, secret: str, at: int) -> tuple[bytes, dict[str, str]]:
        match fault:
            case Fault.WRONG_SECRET:
                secret = other_secret(provider, secret)
            case Fault.SLOW_CLOCK:
                at -= 3600
            case Fault.MILLISECONDS:
                at *= 1000
        body, headers = signed(provider, encode(self.message.body), secret, at, self.message.event_id)
        proofs = [name for name in headers if name.lower().endswith("signature") or name in provider.tokens]
        match fault:
            case Fault.FINAL_NEWLINE:
                body += b"\n"
            case Fault.NO_SIGNATURE:
                headers = {name: value for name, value in headers.items() if name not in proofs}
            case Fault.GARBLED | Fault.UNSIGNED:
                headers |= dict.fromkeys(proofs, "unsigned" if fault == Fault.UNSIGNED else "sha256=")
        return body, headers


@dataclass(frozen=True)
class Disorder:
    """Each is a share, from 0 to 1. None of them changes what the payments add up to."""

    duplicates: float = 0.05  # Of events.
    reordering: float = 0.1  # Of histories.
    bad_signatures: float = 0.01  # Of events, each then sent again with a good one.

    def posts(self, histories: Iterable[History], dice: Random) -> Iterator[Post]:
        for history in histories:
            messages = history + [message for message in history if dice.random() < self.duplicates]
            if dice.random() < self.reordering:
                dice.shuffle(messages)
            for message in messages:
                if dice.random() < self.bad_signatures:
                    yield Post(message, dice.choice(list(Fault)))
                yield Post(message)
