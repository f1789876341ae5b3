"""Odd shapes of data: very many events on one payment, or payments under one reference."""

from tests.histories import pix

PAYOUT, CHARGE = (pix(type, amount=10**9) for type in ("pix.payout.confirmed", "pix.charge.paid"))


def dispute(n, stages):
    common = {"infraction_id": f"i{n}", "amount": 10_000}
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
