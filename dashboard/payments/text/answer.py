"""A payment's verdict and reply as plain data, for a help desk to show."""

from datetime import datetime
from typing import Any

from django.conf import settings
from django.utils import translation

from dashboard.common.masking import Masker
from dashboard.payments.text.reply import reply
from dashboard.payments.text.trace import Trace
from dashboard.payments.text.verdict import findings
from ingest.models.payments import Payment


def answer(payment: Payment, now: datetime, masker: Masker) -> dict[str, Any]:
    """The findings are in the active language, and the reply is in each."""
    trace, replies = Trace(payment, now, masker), {}
    for code, _name in settings.LANGUAGES:
        with translation.override(code):
            replies[code] = reply(trace)
    verdict, *remarks = findings(trace)
    return {"verdict": verdict, "remarks": remarks, "reply": reply(trace), "replies": replies}
