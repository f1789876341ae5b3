"""Sizes each source's batches by how its last ones went, so that none times out for ever or holds up the others.

It is the process's own memory. A process that starts afresh learns it again, at the cost of one slow batch.
"""

import time
from collections.abc import Iterator
from contextlib import contextmanager

from django.conf import settings
from django.db import InterfaceError, InternalError, OperationalError

# In seconds. PostgreSQL ends a worker's transaction that is silent for 20.
SLOW = 4 * settings.RECIBO_TIME_SCALE
LONG_TURN = 0.5
FEWEST_IF_SLOW = 50  # What makes fewer than these slow is not their number. Only a failure goes below it.

_sizes: dict[int, int] = {}  # Of the sources whose batches have shrunk.
_resting_until: dict[int, float] = {}


@contextmanager
def sized(source_id: int, most: int) -> Iterator[int]:
    """Gives the size of the batch that the block should do. It must hold the batch's whole transaction."""
    size, started = min(_sizes.get(source_id, most), most), time.monotonic()
    try:
        yield size
    except (OperationalError, InterfaceError, InternalError):  # A time-out is any of these, and so is an outage.
        _sizes[source_id] = max(size // 4, 1)
        raise
    else:
        took = time.monotonic() - started
        if took > SLOW:
            _sizes[source_id] = max(size // 2, min(size, FEWEST_IF_SLOW))
        elif took < SLOW / 2:
            _sizes[source_id] = size * 2
            if size * 2 >= most:
                del _sizes[source_id]
    finally:
        ended = time.monotonic()
        _resting_until[source_id] = ended + (ended - started) if ended - started > LONG_TURN else 0


def is_resting(source_id: int) -> bool:
    """After a long turn, the other sources go first for as long as it took."""
    return _resting_until.get(source_id, 0) > time.monotonic()
