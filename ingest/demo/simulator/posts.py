"""Turns histories into requests, with what goes wrong on the way: duplicates, reordering and bad signatures."""

import json
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from enum import StrEnum, auto
from random import Random
from typing import NamedTuple

from ingest.demo.simulator.histories import History
from ingest.providers.story import Message
from ingest.rules.providers.base import Provider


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
        """The body and headers of one attempt."""
        body = json.dumps(self.message.body, ensure_ascii=False, separators=(",", ":")).encode()
        match self.fault:
            case Fault.WRONG_SECRET:
                secret = secret[::-1] + "?"
            case Fault.SLOW_CLOCK:
                timestamp -= 3600
            case Fault.MILLISECONDS:
                timestamp *= 1000
        headers = provider.sign(body, secret, timestamp, self.message.event_id)
        match self.fault:
            case Fault.FINAL_NEWLINE:
                body += b"\n"
            case Fault.NO_SIGNATURE:
                headers = {name: value for name, value in headers.items() if not name.endswith("Signature")}
            case Fault.GARBLED | Fault.UNSIGNED:
                word = "unsigned" if self.fault == Fault.UNSIGNED else "sha256="
                headers = {name: word if name.endswith("Signature") else value for name, value in headers.items()}
        return body, {"Content-Type": "application/json", "User-Agent": "Recibo-Simulator", **headers}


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
