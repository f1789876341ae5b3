"""The providers' reason codes in plain words. Each is a clause that follows "because"."""

import re
from collections.abc import Callable
from typing import Any, NamedTuple

from django.utils.translation import gettext_lazy as _

from ingest.rules.masking import mask_text

RETRY = _("No money moved. It is safe to try again.")
DETAILS = _("No money moved. Ask the recipient for correct details before you try again.")
BANK = _("No money moved. The recipient should ask their bank, or give another account.")
FUNDS = _("No money moved. Add funds or raise the limit, then try again.")
PROVIDER = _("No money moved. Ask the provider before you try again.")
DUPLICATE = _("No money moved in this attempt. Find the original before you try again.")


class Reason(NamedTuple):
    words: Any
    advice: Any = PROVIDER
    public: bool = True  # Whether a customer may be told.


_INVALID_ACCOUNT = Reason(_("the account is invalid"), DETAILS)
_CLOSED = Reason(_("the account is closed"), DETAILS)
_NOT_THE_HOLDER = Reason(_("the document number is not the account holder's"), DETAILS)
_DUPLICATE = Reason(_("it repeats another payment"), DUPLICATE)
_NO_FUNDS = Reason(_("the paying account lacks funds"), FUNDS, public=False)
REASONS = {
    # PIX rejections
    "ab03": Reason(_("the settlement timed out"), RETRY),
    "ab09": Reason(_("the receiving bank had an error"), RETRY),
    "ab11": Reason(_("the paying bank timed out"), RETRY),
    "ac03": _INVALID_ACCOUNT,
    "ac06": Reason(_("the account is blocked"), BANK),
    "ac07": _CLOSED,
    "ac14": Reason(_("the account type is wrong"), DETAILS),
    "ag03": Reason(_("the account does not accept this kind of payment"), BANK),
    "am02": Reason(_("the amount is over the recipient's limit"), BANK),
    "am04": Reason(_("the provider's own settlement account lacks funds"), public=False),
    "be01": _NOT_THE_HOLDER,
    "ch11": _NOT_THE_HOLDER,
    "ds04": Reason(_("the receiving bank refused it"), BANK),
    "dupl": _DUPLICATE,
    "ed05": Reason(_("the payment system had an error"), RETRY),
    "frad": Reason(_("fraud is suspected"), public=False),
    "rc10": Reason(_("the receiving bank's code (ISPB) is invalid"), DETAILS),
    # PIX returns
    "md06": Reason(_("the recipient asked to return it")),
    "be08": Reason(_("a bank made an operational error")),
    "fr01": Reason(_("fraud was reported"), public=False),
    "sl02": Reason(_("a Pix Saque or Pix Troco went wrong")),
    # MED
    "refund_request": Reason(_("the payer asked their bank for the money back"), public=False),
    "fraud": Reason(_("fraud was reported"), public=False),
    # Mono, and codes that say what they mean
    "account_closed": _CLOSED,
    "insufficient_balance": _NO_FUNDS,
    "key_not_found": Reason(_("the Bre-B key does not exist"), DETAILS),
    "key_suspended": Reason(_("the Bre-B key is suspended"), BANK),
    "invalid_key_format": Reason(_("the Bre-B key is not written correctly"), DETAILS),
    "amount_exceeds_balance_limit": Reason(_("the amount exceeds a balance limit")),
    "creditor_account_not_found": Reason(_("the account does not exist"), DETAILS),
    "invalid_account_number": _INVALID_ACCOUNT,
    "invalid_creditor_account": _INVALID_ACCOUNT,
    "insufficient_funds": _NO_FUNDS,
    "risk_control": Reason(_("a risk control stopped it"), public=False),
    "breb_timeout": Reason(_("Bre-B timed out"), RETRY),
    "provider_unavailable": Reason(_("the provider was unavailable"), RETRY),
    "duplicated": _DUPLICATE,
    "unknown": Reason(_("something went wrong that the provider could not name"), public=False),
    "expired": Reason(_("its time ran out")),
    "inactivity": Reason(_("it went unused for too long")),
    "deleted": Reason(_("it was deleted")),
}


def reason_for(text: str) -> Reason | None:
    """The code may be followed by the provider's own words, as in "AC07 - Conta encerrada"."""
    return REASONS.get(re.split(r"\s*[:-]", text.strip().lower(), maxsplit=1)[0])


def reason_words(text: str, mask: Callable[[str], str] = mask_text) -> str:
    """For a label or a cell: "The account is closed (AC07)"."""
    if not (reason := reason_for(text)):
        return mask(text)
    words = str(reason.words)
    return f"{words[0].upper()}{words[1:]} ({mask(text)})"
