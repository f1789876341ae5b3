"""Odd shapes of data: very many events on one payment, or payments under one reference."""

from datetime import UTC, datetime, timedelta

from tests.histories import pix

START = datetime(2026, 11, 3, 12, tzinfo=UTC)
PAYOUT, CHARGE = (pix(type, amount=10**9) for type in ("pix.payout.confirmed", "pix.charge.paid"))


def dispute(n, stages):
    common = {"infraction_id": f"i{n:04}", "amount": 10_000}
    return [
        pix("pix.infraction.created", **common),
        pix("pix.refund.requested", **common),
        pix("pix.infraction.resolved", analysis_result="AGREED" if stages > 3 else "DISAGREED", **common),
        pix("pix.refund.completed", status="settled", return_e2e_id=f"D{n}", **common),
    ][:stages]


SHAPES = {  # The payment's first event, and the further ones with this number.
    "returns": (PAYOUT, lambda n: [pix("pix.payout.returned", amount=100 + n, return_e2e_id=f"D{n}")]),
    "returns told twice": (
        PAYOUT,
        lambda n: [
            pix(type, amount=100, return_e2e_id=f"D{n}") for type in ("pix.payout.returned", "pix.return.received")
        ],
    ),
    "refunds": (CHARGE, lambda n: [pix("pix.refund.completed", status="settled", amount=100, return_e2e_id=f"D{n}")]),
    "steps": (PAYOUT, lambda n: [pix("pix.payout.processing", attempt=n)]),
    "confirmations": (PAYOUT, lambda n: [PAYOUT | {"attempt": n}]),
    "open disputes": (CHARGE, lambda n: dispute(n, 2)),
    "won disputes": (CHARGE, lambda n: dispute(n, 3)),
    "lost disputes": (CHARGE, lambda n: dispute(n, 4)),
}
PAYERS = (
    pix("pix.charge.created", 0, tx_id="qr"),
    lambda n: [pix("pix.charge.paid", n + 1, tx_id="qr", external_id="qr")],
)


def history(dice, shape):
    """More of the same, at any time and in any words, and now and then something else."""
    first, more = SHAPES[shape]
    bodies = [body for number in range(dice.randint(12, 20)) for body in more(number)]
    others = [first | {"external_id": "other", "fee_amount": 5}, pix("pix.payout.failed"), pix("pix.payout.returned")]
    others += [pix("pix.payout.returned", amount=10**9, return_e2e_id="all"), pix("pix.infraction.created")]
    others += [*more(1), *more(2), *dispute(0, 4), pix("pix.payout.returned", end_to_end_id=None, return_e2e_id="D12")]
    for body in [first, *dice.sample(others, dice.choice([0, 1, 1, 2]))]:
        bodies.insert(0 if body is first and dice.random() < 0.7 else dice.randrange(len(bodies)), body)
    varying = {
        "completed_at": [(START + timedelta(hours=hours)).isoformat() for hours in range(30)],
        "defense_deadline": [(START + timedelta(days=days)).isoformat() for days in range(9)],
        "return_reason": ["MD06", "BE08", "FR01"],
        "counterparty_name": ["Ana", "Bia", "Caio"],
        "external_id": ["a", "b"],
    }
    chosen = {
        name: values for name, values in varying.items() if dice.random() < (0.15 if name == "external_id" else 0.6)
    }
    return [body | {name: dice.choice(values) for name, values in chosen.items()} for body in bodies]
