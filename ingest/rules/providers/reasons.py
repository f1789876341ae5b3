"""Reason codes in plain words: those of the PIX system, and those that say what they mean."""

from enum import StrEnum
from typing import NamedTuple

from ingest.rules.facts import PAID_OUTSIDE
from ingest.rules.providers.presentation import N_


class Advice(StrEnum):
    """What to do after a failure."""

    RETRY = N_("No money moved. It is safe to try again.")
    DETAILS = N_("No money moved. Ask the recipient for correct details before you try again.")
    BANK = N_("No money moved. The recipient should ask their bank, or give another account.")
    FUNDS = N_("No money moved. Add funds or raise the limit, then try again.")
    PROVIDER = N_("No money moved. Ask the provider before you try again.")
    DUPLICATE = N_("No money moved in this attempt. Find the original before you try again.")


class Reason(NamedTuple):
    words: str  # A clause that follows "because".
    advice: str = Advice.PROVIDER
    public: bool = True  # Whether a customer may be told.


_INVALID_ACCOUNT = Reason(N_("the account is invalid"), Advice.DETAILS)
_CLOSED = Reason(N_("the account is closed"), Advice.DETAILS)
_NOT_THE_HOLDER = Reason(N_("the document number is not the account holder's"), Advice.DETAILS)
_DUPLICATE = Reason(N_("it repeats another payment"), Advice.DUPLICATE)
_NO_FUNDS = Reason(N_("the paying account lacks funds"), Advice.FUNDS, public=False)
PIX_REASONS = {
    # PIX rejections
    "ab03": Reason(N_("the settlement timed out"), Advice.RETRY),
    "ab09": Reason(N_("the receiving bank had an error"), Advice.RETRY),
    "ab11": Reason(N_("the paying bank timed out"), Advice.RETRY),
    "ac03": _INVALID_ACCOUNT,
    "ac06": Reason(N_("the account is blocked"), Advice.BANK),
    "ac07": _CLOSED,
    "ac14": Reason(N_("the account type is wrong"), Advice.DETAILS),
    "ag03": Reason(N_("the account does not accept this kind of payment"), Advice.BANK),
    "am02": Reason(N_("the amount is over the recipient's limit"), Advice.BANK),
    "am04": Reason(N_("the provider's own settlement account lacks funds"), public=False),
    "be01": _NOT_THE_HOLDER,
    "ch11": _NOT_THE_HOLDER,
    "ds04": Reason(N_("the receiving bank refused it"), Advice.BANK),
    "dupl": _DUPLICATE,
    "ed05": Reason(N_("the payment system had an error"), Advice.RETRY),
    "frad": Reason(N_("fraud is suspected"), public=False),
    "rc10": Reason(N_("the receiving bank's code (ISPB) is invalid"), Advice.DETAILS),
    # PIX returns
    "md06": Reason(N_("the recipient asked to return it")),
    "be08": Reason(N_("a bank made an operational error")),
    "fr01": Reason(N_("fraud was reported"), public=False),
    "sl02": Reason(N_("a Pix Saque or Pix Troco went wrong")),
    # MED
    "refund_request": Reason(N_("the payer asked their bank for the money back"), public=False),
    "fraud": Reason(N_("fraud was reported"), public=False),
}
COMMON_REASONS = {  # Any provider's, unless it says otherwise.
    "account_closed": _CLOSED,
    "insufficient_balance": _NO_FUNDS,
    "invalid_account_number": _INVALID_ACCOUNT,
    "invalid_creditor_account": _INVALID_ACCOUNT,
    "insufficient_funds": _NO_FUNDS,
    "provider_unavailable": Reason(N_("the provider was unavailable"), Advice.RETRY),
    "duplicated": _DUPLICATE,
    "unknown": Reason(N_("something went wrong that the provider could not name"), public=False),
    "expired": Reason(N_("its time ran out")),
    PAID_OUTSIDE: Reason(N_("it was paid outside the provider")),
    "deleted": Reason(N_("it was deleted")),
}
