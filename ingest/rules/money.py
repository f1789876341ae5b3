"""Money is an integer in a provider's unit or a Decimal in major units, never a float."""

import re
from decimal import Decimal

ZERO = Decimal(0)
LARGEST = 2**63 - 1
FINEST_SCALE = 6  # The most decimal places that a source's unit may have.


def whole(value: object) -> int | None:
    """A provider's amount, or None unless it is a whole number from 0 to 2**63 - 1, in quotes or not.

    `30.00` is refused too: it is far more likely to be major units than a count of fractions.
    """
    if isinstance(value, str) and value.isascii() and value.isdigit() and len(value) <= 40:
        value = int(value)
    return value if type(value) is int and 0 <= value <= LARGEST else None


def fractional(value: object, scale: int) -> Decimal | None:
    """An amount that may have a fraction, in quotes or not. None if it is negative, or finer than can be stored."""
    if isinstance(value, float):  # Only from a test's own payload: a body's fractions are parsed as Decimal.
        value = repr(value)
    if type(value) is int or (isinstance(value, str) and re.fullmatch(r"[0-9]{1,20}(\.[0-9]{1,20})?", value)):
        value = Decimal(value)
    if not isinstance(value, Decimal) or not 0 <= value <= LARGEST:
        return None
    return abs(value) if value == value.quantize(Decimal(1).scaleb(scale - FINEST_SCALE)) else None


def major(units: int | Decimal, scale: int) -> Decimal:
    """300000 at scale 4 is 30."""
    return Decimal(units).scaleb(-scale)


def plain(amount: Decimal) -> str:
    """The exact amount with no exponent, and no zeros past the second decimal place: 30.00, 0.035."""
    units, _, fraction = f"{amount or Decimal(0):f}".partition(".")
    return f"{units}.{fraction.rstrip('0'):0<2}"
