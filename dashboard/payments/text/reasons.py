"""The providers' reason codes in plain words. Each is a clause that follows "because"."""

import re
from collections.abc import Callable

from django.utils.translation import gettext, gettext_lazy

from ingest.providers import PROVIDERS, Advice, Provider, Reason
from ingest.rules.masking import mask_text
from ingest.rules.providers.reasons import COMMON_REASONS

PROVIDER = gettext_lazy(Advice.PROVIDER.value)


def reason_for(text: str, provider: Provider | None = None) -> Reason | None:
    """The code may be followed by the provider's own words, as in "AC07 - Conta encerrada".

    With no provider, a code that two providers give different meanings has none.
    """
    for code in (text := text.strip().lower(), re.split(r"\s*[:-]", text, maxsplit=1)[0]):
        providers = [provider] if provider else PROVIDERS.values()
        found = {reason for one in providers for own, reason in one.reasons.items() if own.lower() == code}
        if reason := found.pop() if len(found) == 1 else COMMON_REASONS.get(code):
            return Reason(gettext(reason.words), gettext(str(reason.advice)), reason.public)
    return None


def reason_words(text: str, mask: Callable[[str], str] = mask_text, provider: Provider | None = None) -> str:
    """For a label or a cell: "The account is closed (AC07)"."""
    if not (reason := reason_for(text, provider)):
        return mask(text)
    return f"{reason.words[:1].upper()}{reason.words[1:]} ({mask(text)})"
