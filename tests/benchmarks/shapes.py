"""What the inbox spends on odd shapes of data, beside plain payouts: as a backlog, and in batches of five."""

import time
from datetime import timedelta

from django.utils import timezone

from ingest.actions import attention, inbox
from tests.benchmarks import bench
from tests.histories import deliver_all, make_source, pix
from tests.shapes import PAYERS, SHAPES, START

COUNT = 5000
SMALL_BATCH, SMALL_BATCHES = 5, 40
ALL = {
    "plain": (pix("pix.payout.confirmed", 0), lambda n: [pix("pix.payout.confirmed", n + 1)]),
    **SHAPES,
    "payers of one code": PAYERS,
    "returns with no ids": (
        SHAPES["returns"][0],
        lambda n: [pix("pix.payout.returned", amount=100, completed_at=(START + timedelta(seconds=n)).isoformat())],
    ),
}


def seconds(work):
    started = time.perf_counter()
    work()
    return time.perf_counter() - started


def costs(number, first, more, count, batches):
    """Seconds for a backlog of `count` events, for small batches after it, and for the attention checks."""
    source = make_source(f"shape-{number}")
    bodies = [first, *(body for n in range(count + batches * SMALL_BATCH) for body in more(n))]
    deliver_all(source, bodies[:count])
    backlog = seconds(bench.read_all)
    deliver_all(source, bodies[count : count + batches * SMALL_BATCH])
    trickle = sum(seconds(lambda: inbox.read_unread(timezone.now(), SMALL_BATCH)) for _ in range(batches))
    return backlog, trickle, seconds(lambda: attention.check(timezone.now() + timedelta(seconds=10 * number)))


def measure(scale=1):
    count, batches = round(COUNT * scale), max(round(SMALL_BATCHES * scale), 3)
    with bench.fresh():
        costs(len(ALL), *ALL["plain"], 20, 2)  # Imports and first connections fall on this.
        found = {name: costs(len(ALL) + number, *ALL[name], count, batches) for number, name in enumerate(ALL, 1)}
    plain = found["plain"]
    return {
        "events of each shape": count,
        "plain": f"{count / plain[0]:.0f} a second, and {plain[1] / batches * 1000:.0f} ms for a small batch",
        "times plain: a backlog, small batches, the checks": {
            name: ", ".join(f"{own / usual:.1f}" for own, usual in zip(found[name], plain, strict=True))
            for name in list(ALL)[1:]
        },
    }
