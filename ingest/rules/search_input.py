"""The ways to read what a person typed or pasted."""

import re
import unicodedata
from collections.abc import Iterator
from decimal import Decimal
from itertools import pairwise

from ingest.rules.documents import nit_check_digit
from ingest.rules.terms import caseless, document_term, words_of

_CURRENCY = r"(?:R\$|US\$|COP ?\$|\$|BRL|COP|USD)"
_MONEY = rf"[-−]? ?{_CURRENCY}? ?[-−]?(?P<number>[0-9](?:[0-9.,]{{0,30}}[0-9])?)(?: ?(?:{_CURRENCY}|reais|pesos))?"
_SPLITS = [rf"(?P<money>{_MONEY})[,;]? (?P<rest>.+)", rf"(?P<rest>.+?) (?P<money>{_MONEY})"]
_LABEL = re.compile(r"^[^\W\d][\w /-]{0,39}:|^(?:e2e|txid|id)(?: id)? ", re.IGNORECASE)
_DOCUMENT = re.compile(
    r"(?:(?:cpf|cnpj|c\.? ?c|c[eé]dula|nit)[.:]? ?)?(?P<number>[0-9a-z][0-9a-z ./-]{4,24})", re.IGNORECASE
)
_NAME_AND_DOCUMENT = re.compile(
    r"(?P<before>\D*?)(?P<number>\w\w\.\w{3}\.\w{3}/\w{4}-\d\d|\d[\d ./-]{4,20}\d)(?P<after>\D*)"
)
_PERSON_LABEL = re.compile(r"(?i)\b(?:cpf|cnpj|c\.? ?c|c[eé]dula|nit|documento|nome|nombre|name)\b")
_ELIDED = re.compile(r"\b(?:(?:d|l|sant|d[ae]ll)(?=[aeiouh][a-z]{2})|o(?=[a-z]{3}))")
_PIX_ID = re.compile(r"[ED](?: ?[0-9A-Z]){8}(?: ?[0-9]){12}(?: ?[A-Za-z0-9]){11}")
_SPACED_UUID = re.compile(r"(?i)(?:[0-9a-f] ?){8}(?:- ?(?:[0-9a-f] ?){4}){3}-(?: ?[0-9a-f]){12}")
_PUNCTUATION = "\"'`“”‘’«».,;:!?()[]{}<>*#"
LONGEST_ID = 255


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


def with_document(text: str) -> tuple[str, set[str]]:
    """The name and the document's terms of a text that is both: "João Silva, CPF 012.345.678-90"."""
    found = _NAME_AND_DOCUMENT.fullmatch(text)
    name = _PERSON_LABEL.sub(" ", f"{found['before']} {found['after']}") if found else ""
    return (name, document_terms(found["number"])) if found and words_of(name) else ("", set())


def name_spellings(text: str) -> list[str]:
    """The name, then with an apostrophe dropped or put back: banks write D'Ávila as Davila."""
    text = caseless(text)
    others = [f"{text[: start.end()]} {text[start.end() :]}" for start in _ELIDED.finditer(text)]
    return list(dict.fromkeys([text, re.sub(r"(?<=\w) ?['’`´\u0301]", "", text), *others[:2]]))


def pix_ids(text: str) -> set[str]:
    """The end-to-end and return ids in a text, even if broken by spaces or glued to their neighbours."""
    return {found.replace(" ", "") for found in _PIX_ID.findall(text)}


def possible_ids(text: str) -> set[str]:
    """Every part of a pasted text that may be an id. Numbers too short to tell from a year or a branch are left out."""
    uuids = {found.replace(" ", "") for found in _SPACED_UUID.findall(text)}
    ids = pix_ids(text) | uuids | {one.lower() for one in uuids}
    words = [word.strip(_PUNCTUATION) for word in text.split()]
    ids.update(first + second for first, second in pairwise(words) if len(first) >= 12)  # Wrapped over two lines.
    for word in words:
        for part in {word, *(piece.strip(_PUNCTUATION) for piece in re.split(r"[:;,=|/#()]", word))}:
            ids.add(part)
            if len(part) <= LONGEST_ID:
                ids.update(_without_labels(part))
    return {one for one in ids if 4 + one.isdigit() <= len(one) <= LONGEST_ID and re.search("[0-9_-]", one)}


def _without_labels(word: str) -> Iterator[str]:
    """What is left of "transaçãoE123…Ouvidoria" without some of the letters at its ends."""
    letters = len(word) - len(re.sub(r"^(?:[^\W\d]|[.-])+", "", word))
    for end in {word, re.sub(r"[A-Z][^\W\dA-Z]{2,30}$", "", word)}:
        yield from (end[start:] for start in range(min(letters, 30) + 1) if len(end) - start >= 8)
