from argparse import ArgumentTypeError
from datetime import date

from dashboard.common.periods import FIRST_DAY, LAST_DAY


def day(text: str) -> date:
    try:
        if FIRST_DAY <= (parsed := date.fromisoformat(text)) <= LAST_DAY:
            return parsed
    except ValueError:
        pass
    raise ArgumentTypeError("write a day as 2026-11-30")
