"""How Recibo came to know something."""

from enum import StrEnum, auto


class Origin(StrEnum):
    """Where two origins tell of the same thing, the one above is believed."""

    WEBHOOK = auto()
    IMPORT = auto()
    LOOKUP = auto()
    HAND = auto()
    # Only a change can have these.
    REBUILD = auto()
    MIGRATION = auto()


OF_DELIVERIES = (Origin.WEBHOOK, Origin.IMPORT, Origin.LOOKUP, Origin.HAND)
TRUST: dict[str, int] = {origin: -place for place, origin in enumerate(Origin)}
