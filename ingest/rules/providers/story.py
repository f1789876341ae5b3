"""Tools for making up a payment's webhooks: random numbers, a clock, people and ids."""

import string
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from random import Random
from typing import Any, NamedTuple
from uuid import UUID

ALPHANUMERIC = string.ascii_letters + string.digits
HEX = "0123456789abcdef"
GIVEN = "Ana Beatriz Bruno Camila Conceição Débora Eduardo Fábio Gabriela Heloísa João José Larissa Lúcia Márcio Otávio"
FAMILY = (
    "Almeida Araújo Barbosa Cardoso Conrado Ferreira Gonçalves Guimarães Lima Magalhães Oliveira Rocha Simões Souza"
)
TRADES = ("Padaria", "Auto Peças", "Farmácia", "Transportes", "Confecções", "Mercadinho")
Body = dict[str, Any]


class Message(NamedTuple):
    at: datetime
    event_id: str
    body: Body


class Person(NamedTuple):
    name: str
    document: str


@dataclass
class Story:
    """One made-up history. Ids have their own generator, so that a seed can be replayed under new ids."""

    dice: Random
    id_dice: Random
    at: datetime
    messages: list[Message] = field(default_factory=list)

    def wait(self, **most: float) -> None:
        """Let between half and all of this time pass."""
        self.at += timedelta(**most) * self.dice.uniform(0.5, 1)

    def say(self, body: Body, event_id: str = "") -> None:
        event_id = event_id or str(UUID(int=self.id_dice.getrandbits(128), version=4))
        self.messages.append(Message(self.at, event_id, body))

    def token(self, length: int, alphabet: str = ALPHANUMERIC) -> str:
        return "".join(self.id_dice.choices(alphabet, k=length))

    def reference(self, prefix: str) -> str:
        return f"{prefix}-{self.id_dice.randrange(10**8, 10**9)}"

    def digits(self, length: int) -> str:
        return "".join(self.dice.choices(string.digits, k=length))

    def name(self, given: Sequence[str], family: Sequence[str]) -> str:
        return " ".join([self.dice.choice(given), *self.dice.sample(family, 2)])

    def brazilian(self) -> Person:
        """A person with a CPF, or now and then a company with a CNPJ."""
        if self.dice.random() < 0.15:
            name = f"{self.dice.choice(TRADES)} {self.dice.choice(FAMILY.split())} Ltda"
            return Person(name, with_check_digits(self.digits(8) + "0001", 9))
        return Person(self.name(GIVEN.split(), FAMILY.split()), with_check_digits(self.digits(9), 11))

    def end_to_end_id(self, letter: str = "E", ispb: str = "00000000") -> str:
        """Of a PIX, or with "D" of a return."""
        return f"{letter}{ispb}{self.at:%Y%m%d%H%M}{self.token(11)}"

    def price(self, typical: int, step: int) -> int:
        """A multiple of `step`: mostly near `typical`, and now and then many times that."""
        return max(10, round(typical * self.dice.lognormvariate(0, 0.9) / step)) * step

    def time(self, later: timedelta = timedelta()) -> str:
        return f"{self.at + later:%Y-%m-%dT%H:%M:%S.%f}"[:-3] + "Z"


class Situation(NamedTuple):
    tell: Callable[[Story], None]
    weight: float
    lasts: timedelta = timedelta(seconds=30)  # At most.
    troubled: bool = False  # It needs a person, so it is only ever recent.


def with_check_digits(start: str, heaviest: int) -> str:
    """Completes a CPF (whose weights run up to 11) or a CNPJ (up to 9)."""
    for _ in range(2):
        total = sum((ord(char) - ord("0")) * (2 + place % (heaviest - 1)) for place, char in enumerate(reversed(start)))
        start += str(total * 10 % 11 % 10)
    return start
