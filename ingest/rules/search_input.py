"""The ways to read what a person typed or pasted."""

import re
import unicodedata
from decimal import Decimal

from ingest.rules.documents import nit_check_digit
from ingest.rules.terms import document_term

_CURRENCY = r"(?:R\$|US\$|COP ?\$|\$|BRL|COP|USD)"
_MONEY = rf"[-−]? ?{_CURRENCY}? ?[-−]?(?P<number>[0-9](?:[0-9.,]{{0,30}}[0-9])?)(?: ?(?:{_CURRENCY}|reais|pesos))?"
_SPLITS = [rf"(?P<money>{_MONEY})[,;]? (?P<rest>.+)", rf"(?P<rest>.+?) (?P<money>{_MONEY})"]
_LABEL = re.compile(r"^[^\W\d][\w /-]{0,39}:|^(?:e2e|txid|id)(?: id)? ", re.IGNORECASE)
_DOCUMENT = re.compile(
    r"(?:(?:cpf|cnpj|c\.? ?c|c[eé]dula|nit)[.:]? ?)?(?P<number>[0-9a-z][0-9a-z ./-]{4,24})", re.IGNORECASE
)


def tidy(text: str) -> str:
    """Without the quotes, invisible marks and odd spaces that come along in a paste."""
    visible = (letter for letter in " ".join(text.split()) if unicodedata.category(letter) not in ("Cc", "Cf", "Cs"))
    return " ".join(re.sub("[\u2010-\u2015]", "-", "".join(visible)).strip(" \"'`“”‘’").split())


def spellings(text: str) -> list[str]:
    """The text, then without the label or the full stop that was copied with it: "ID da transação: E123."."""
    bare = tidy(text.rstrip(".,;"))
    return [one for one in dict.fromkeys([text, bare, tidy(_LABEL.sub("", bare))]) if one]


def amounts(text: str) -> set[Decimal]:
    """Every amount that the text can mean, with a comma or a point for decimals: `1.500` has two."""
    if not (found := re.fullmatch(_MONEY, text, re.IGNORECASE)):
        return set()
    return {
        Decimal(found["number"].replace(group, "").replace(point, "."))
        for group, point in (".,", ",.")
        if re.fullmatch(
            rf"(?:0|[1-9]\d{{0,19}}|[1-9]\d{{0,2}}(?:[{group}]\d{{3}}){{1,6}})(?:[{point}]\d{{1,6}})?", found["number"]
        )
    }


def with_amounts(text: str) -> list[tuple[str, set[Decimal]]]:
    """The ways to read the text as an amount before or after something else."""
    splits = (re.fullmatch(pattern, text, re.IGNORECASE) for pattern in _SPLITS)
    return [
        (split["rest"].strip(",;- "), meant)
        for split in splits
        if split and (meant := amounts(split["money"])) and not amounts(text)
    ]


def document_terms(text: str) -> set[str]:
    """The terms of the document number that the text may be. A NIT is given with or without its check digit."""
    found = _DOCUMENT.fullmatch(text)
    if not found or re.fullmatch(r"\d+\.\d\d?", text):
        return set()
    number = document_term(found["number"]).removeprefix("d:")
    spellings = {number}
    if re.fullmatch(r"[89]\d{8,9}", number):
        whole = number[:9] + nit_check_digit(number[:9])
        spellings |= {whole, whole[:9]} if whole.startswith(number) else set()
    return {document_term(spelling) for spelling in spellings}
