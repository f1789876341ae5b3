"""Makes events of a payment's refunds. Asaas lists all of them in every body, and gives them no ids."""

from collections import Counter
from decimal import Decimal, InvalidOperation
from typing import Any

Body = dict[str, Any]
WHOLE, PARTIAL = "PAYMENT_REFUNDED", "PAYMENT_PARTIALLY_REFUNDED"
LISTED = "REFUND_LISTED"  # Our name for a refund that a body lists beside its own news.
_CALLED_OFF = ("CANCELLED", "CANCELED", "DENIED", "FAILED")


def split(body: Body, type: str) -> list[Body]:
    """The body, with the refund that it announces as `refund`, and then one part for each other refund made."""
    payment = body["payment"]
    listed = payment.get("refunds") or []
    refunds = [one for one in (listed if isinstance(listed, list) else [listed]) if isinstance(one, dict)]
    done = sorted((one for one in refunds if one.get("status") == "DONE"), key=_time)
    if type == WHOLE and (rest := _unlisted(payment, refunds)):
        done.append({"value": rest})
    numbered = _numbered(done)
    own = body | {"refund": numbered.pop()} if numbered and type in (WHOLE, PARTIAL) else body
    # Each part leaves the list out, or a body's parts would grow with the square of its length.
    about = {"event": LISTED, "dateCreated": body.get("dateCreated"), "payment": payment | {"refunds": None}}
    return [own, *(about | {"refund": one} for one in numbered)]


def content(part: Body) -> Body:
    """A listed refund is the same event, whatever has become of its payment since."""
    refund = part["refund"]
    return {"payment": part["payment"].get("id"), "value": refund.get("value"), "number": refund.get("number")}


def _numbered(done: list[Body]) -> list[Body]:
    """The nth refund of an amount is the same one in every list, even if two were asked for in one second."""
    counts = Counter[Decimal | None]()
    numbered = []
    for refund in done:
        counts[amount := _amount(refund)] += 1
        numbered.append(refund | {"number": counts[amount]})
    return numbered


def _unlisted(payment: Body, refunds: list[Body]) -> Any:
    """What a wholly refunded payment lost beyond its refunds, made or under way. A chargeback is not listed."""
    counted = [_amount(one) for one in refunds if one.get("status") not in _CALLED_OFF]
    if not counted:
        return payment.get("value")
    if (whole := _amount(payment)) is None or None in counted:
        return None
    return max(whole - sum(filter(None, counted)), 0)


def _amount(of: Body) -> Decimal | None:
    try:
        amount = Decimal(str(of.get("value")))
    except InvalidOperation:
        return None
    return amount if amount.is_finite() and abs(amount.adjusted()) < 20 else None


def _time(refund: Body) -> str:
    return str(refund.get("effectiveDate") or refund.get("dateCreated") or "")
