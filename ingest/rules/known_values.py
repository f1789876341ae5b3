"""Values that one field shows to be personal, so that they can be masked where nothing else marks them."""

import re
from collections.abc import Callable, Iterable

from ingest.rules.terms import document_term

FEWEST_DIGITS = 5  # Of a number from the same record.
FEWEST_DIGITS_ELSEWHERE = 6  # Of a document from any payment. Shorter numbers meet by chance.
MOST_PHRASES = 50
MOST_REMEMBERED = 50_000

_NUMBER = re.compile(
    r"""
    (?<![^\W_]) (?:
        [0-9a-f]{8} (?:-[0-9a-f]{4}){3} -[0-9a-f]{12}   # Skipped whole: a UUID's groups are no numbers.
      | [^\W\d_]*+ (?P<number> \d{1,3} (?:[ ,]\d{3}){2,3} | \d (?>(?:[./-]?\d){4,30}) )
    ) (?![^\W_])
    """,
    re.VERBOSE | re.IGNORECASE,
)
_WORD = re.compile(r"[\w@+](?:[\w@.+-]*\w)?")
_DATE_OR_AMOUNT = re.compile(r"\d{4}-\d\d-\d\d|\d\d?[./-]\d\d?[./-]\d{4}|.*\.\d\d|\d{1,3}(?:\.?000)+")


class KnownValues:
    """`find_documents` says which of some document terms a stored payment has. It is asked in batches."""

    def __init__(self, find_documents: Callable[[set[str]], set[str]] = lambda terms: set()) -> None:
        self._find_documents = find_documents
        self._stored: dict[str, bool] = {}
        self._expected: set[str] = set()
        self._numbers: set[str] = set()
        self._words: set[str] = set()
        self._phrases: set[str] = set()

    def add(self, values: Iterable[str]) -> None:
        """A plain word, such as "savings" under the key `account`, is left out: it would mask ordinary text."""
        for value in (" ".join(value.split()).lower() for value in values if len(value) <= 200):
            if re.fullmatch(r"[\d ./+()-]+", value):
                self._numbers |= _terms(value, FEWEST_DIGITS)
            elif _WORD.fullmatch(value) and len(value) >= 6 and re.search(r"[\d@]", value):
                self._words.add(value)
            elif len(self._phrases) < MOST_PHRASES and len(value) >= 8 and re.search(r"\d| .* ", value):
                self._phrases.add(value)

    def including(self, values: Iterable[str]) -> "KnownValues":
        """A copy that also knows these, and shares what has been looked up."""
        wider = KnownValues(self._find_documents)
        wider._stored, wider._expected = self._stored, self._expected
        wider._numbers, wider._words, wider._phrases = set(self._numbers), set(self._words), set(self._phrases)
        wider.add(values)
        return wider

    def expect(self, text: str) -> None:
        """Announces text that may be masked soon, so that one look-up serves all of it."""
        for found in _NUMBER.finditer(text):
            for part in _parts(found["number"]):
                self._expected |= _terms(part, FEWEST_DIGITS_ELSEWHERE)

    def replace(self, text: str, hide: Callable[[str], str], is_measure: Callable[[re.Match[str]], bool]) -> str:
        def number(found: re.Match[str]) -> str:
            shown = found[0]
            for part in _parts(found["number"]):
                if part in shown and self._is_known(part, text) and not is_measure(found):
                    shown = shown.replace(part, hide(part))
            return shown

        for phrase in sorted(self._phrases, key=len, reverse=True):
            text = re.sub(rf"(?i)(?<!\w){re.escape(phrase)}(?!\w)", lambda found: hide(found[0]), text)
        if self._words:
            text = _WORD.sub(lambda found: hide(found[0]) if found[0].lower() in self._words else found[0], text)
        return _NUMBER.sub(number, text)

    def _is_known(self, number: str, text: str) -> bool:
        if not self._numbers.isdisjoint(_terms(number, FEWEST_DIGITS)):
            return True
        if not (terms := _terms(number, FEWEST_DIGITS_ELSEWHERE)) or _DATE_OR_AMOUNT.fullmatch(number):
            return False
        if (term := terms.pop()) not in self._stored:
            if len(self._stored) > MOST_REMEMBERED:
                self._stored.clear()
            self.expect(text)
            asked = self._expected.difference(self._stored)
            self._stored |= dict.fromkeys(asked, False) | dict.fromkeys(self._find_documents(asked), True)
            self._expected.clear()
        return self._stored[term]


def _parts(number: str | None) -> list[str]:
    """The number, then its pieces: "2026-5123457" may be an order's year and a document."""
    return list(dict.fromkeys([number, *re.split("[/-]", number)])) if number else []


def _terms(number: str, fewest_digits: int) -> set[str]:
    term = document_term(number)
    return {term} if len(term.removeprefix("d:")) >= fewest_digits else set()
