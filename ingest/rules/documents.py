"""Check digits: they tell a CPF or a CNPJ from other numbers, and complete a NIT."""

import re
from itertools import cycle


def is_cpf(text: str) -> bool:
    return _checks(text, r"\d{11}", range(2, 12))


def is_cnpj(text: str) -> bool:
    return _checks(text, r"[0-9A-Z]{12}\d\d", range(2, 10))


def _checks(text: str, shape: str, weights: range) -> bool:
    bare = re.sub(r"[ ./-]", "", text).upper()
    if not re.fullmatch(shape, bare, re.ASCII) or len(set(bare)) == 1:
        return False
    values = [ord(character) - ord("0") for character in bare]  # A letter counts as its code less 48.
    return all(
        sum(value * weight for value, weight in zip(reversed(values[:place]), cycle(weights))) * 10 % 11 % 10
        == values[place]
        for place in (-2, -1)
    )


def nit_check_digit(digits: str) -> str:
    weights = (3, 7, 13, 17, 19, 23, 29, 37, 41)
    rest = sum(int(digit) * weight for digit, weight in zip(reversed(digits), weights, strict=True)) % 11
    return str(rest if rest < 2 else 11 - rest)
