"""The flags that say how a ledger file is to be read."""

from argparse import ArgumentParser, ArgumentTypeError
from functools import partial
from typing import Any

from babel import Locale, UnknownLocaleError

from dashboard.reconciliations.text import reading
from ingest.rules.ledger.amounts import currency_of
from ingest.rules.ledger.headers import NO_COLUMN, Choices, Role
from ingest.rules.ledger.limits import Cause, LedgerRefused
from ingest.rules.ledger.words import MEANINGS, Meaning, Topic, key_of

FLAGS = {
    Cause.REPEATED_SHEET: "--sheet NAME",
    Cause.NO_ID_COLUMN: f"--id-column NAME, or {NO_COLUMN} for none",
    Cause.NO_AMOUNT_COLUMN: f"--amount-column NAME, or {NO_COLUMN} to look up the ids alone",
    Cause.AMBIGUOUS_COLUMN: "--%(role)s-column with its name or letter",
    Cause.AMBIGUOUS_NUMBERS: "--locale pt_BR, es_CO or en_US",
    Cause.MIXED_NUMBERS: "--locale pt_BR, es_CO or en_US",
}
MEANING: dict[str, Any] = {"dest": "meanings", "action": "append"}


def add_to(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("--locale", type=locale, default="", help="how the file writes numbers: pt_BR, es_CO, en_US")
    add("--basis", choices=["gross", "net"], default="gross", help="net takes fees in too")
    add("--currency", type=currency, default="", help="of the rows that name none")
    add("--money-in", choices=["credit", "debit", "ignore"], default="", help="the file's side that means money in")
    add("--sheet", action="append", default=[], metavar="NAME", help="read only this sheet; repeat it for several")
    add("--header-line", type=int, metavar="N", help="the header's line, or 0 if there is none")
    for role in Role:
        flag = f"--{role.replace('_', '-')}-column"
        add(flag, dest=role.value + "_column", metavar="NAME", help=f"a header, a letter, or {NO_COLUMN} for none")
    for topic in (Topic.SIDE, Topic.STATUS):
        means = f"what a word means: {', '.join(MEANINGS[topic])}; repeat it for several"
        add(f"--{topic}-word", type=partial(word, topic), metavar="WORD=MEANING", help=means, **MEANING)
    for flag, meaning in {"skip": Meaning.SKIP, "count": Meaning.ENTRY}.items():
        means = f"{flag} the rows with this id or, if they have none, this description"
        add(f"--{flag}-row", type=partial(row, meaning), metavar="TEXT", help=means, **MEANING)


def choices(options: dict[str, Any]) -> Choices:
    return Choices(
        columns={role.value: options[f"{role}_column"] for role in Role if options[f"{role}_column"]},
        header_line=options["header_line"],
        sheets=options["sheet"],
        locale=options["locale"],
        currency=options["currency"],
        net=options["basis"] == "net",
        money_in=options["money_in"],
        meanings=dict(options["meanings"] or ()),
    )


def refusal(refused: LedgerRefused) -> str:
    cure = f" Use {FLAGS[refused.cause] % refused.details}." if refused.cause in FLAGS else ""
    return reading.refusal(refused.cause, refused.details) + cure


def word(topic: Topic, text: str) -> tuple[str, str]:
    written, is_given, meaning = text.rpartition("=")
    if not is_given or meaning not in MEANINGS[topic]:
        raise ArgumentTypeError(f"write WORD=MEANING, where the meaning is one of: {', '.join(MEANINGS[topic])}")
    return key_of(topic, written), meaning


def row(meaning: Meaning, text: str) -> tuple[str, str]:
    return key_of(Topic.ROW, text), meaning.value


def locale(text: str) -> str:
    try:
        return text and str(Locale.parse(text.replace("-", "_")))
    except (ValueError, UnknownLocaleError):
        raise ArgumentTypeError("write a locale such as pt_BR, es_CO or en_US") from None


def currency(text: str) -> str:
    code = currency_of(text)
    if text and not code:
        raise ArgumentTypeError("write a currency such as BRL, COP or USD")
    return code or ""
