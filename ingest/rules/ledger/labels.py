"""Recognises totals, balances and counts by their labels."""

import re
from enum import Enum, auto
from typing import NamedTuple

from ingest.rules.ledger.days import month_names


class Sum(Enum):
    TOTAL = auto()  # Of all the rows, or of a run of them.
    SIDE_TOTAL = auto()
    PART = auto()  # Of rows that cannot be told, as in "Total de tarifas".
    OPENING = auto()
    CLOSING = auto()
    OTHER_BALANCE = auto()  # Blocked, available, invested, or a credit limit.


class Label(NamedTuple):
    sum: Sum | None
    rows: int | None = None


# Every label of a total or a balance holds one of these, so that ordinary rows can be spared the patterns.
STEMS = ("tota", "som", "sum", "saldo", "sdo", "balance", "limite", "resul", "a l d", "o t a")
_SUM = "tota(?:l|ls|is|les|lizador)|soma|somatorio|suma|sumas|sum|saldo|balance"
_TOTAL = f"(?:(?:grand?|valor|monto) )?(?:sub-? ?)?(?:{_SUM})"
_QUALIFIER = "d[aeo]s?|del|of|for|por|e[mn]|a|ge(ne)?ral|anterior|inicial|final|atual|actual|brl|cop|usd|r"
TOTAL = re.compile(rf"\W*{_TOTAL}(\W*|\s*[:(].*|\s+(({_QUALIFIER})\b|\d).*)", re.DOTALL)
# Without a date, a row needs less to be a total: "Total novembro", or Excel's subtotal "po-1001 Total".
LOOSE_TOTAL = re.compile(rf"\W*{_TOTAL}\s.*|.*\s{_TOTAL}\W*", re.DOTALL)
SPACED = re.compile(r"\b(?:s a l d o|t o t a l)\b")

_THINGS = (
    "(?:registros?|lancamentos?|ite[mn]s?|records?|rows|linhas|filas|transacoes|transacciones|transactions"
    "|movimi?entos|movimentacoes|titulos|documentos)(?:\\(s\\))?"
)
COUNT = re.compile(
    rf"\W*(?:total\W*(?:de )?)?(?P<before>\d[\d.,]{{,8}}) {_THINGS}"
    r"(?: (?:encontrad|listad|exportad)[oa]s?(?:\(s\))?| found)?\W*"
    rf"|\W*(?:(?:qtde?|quantidade|cantidad|count)\.?(?: total)?(?: (?:de )?{_THINGS})?"
    rf"|(?:(?:total|numero|no?\.?|number) (?:de |of )?)?{_THINGS})\W*(?P<after>\d[\d.,]{{,8}})?\W*"
)


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


FILLERS = _words("a al da das de del do dos el em en la no of the for r brl cop usd periodo period mes month dia day")
TOTAL_HEADS = _words("total totals totais totales totalizador subtotal soma somatorio suma sumas sum")
SIDE_WORDS = _words(
    "recebido recebidos recebimentos recibido recaudado pago pagos pagado pagamentos received paid entradas saidas"
    " salidas ingresos egresos receitas despesas credito creditos debito debitos credits debits abonos cargos"
)
TOTAL_WORDS = (TOTAL_HEADS | SIDE_WORDS) | _words(
    "sub geral general gran grand valor monto resultado result liquido neto net movimentado iguales"
)
BALANCE_HEADS = _words("saldo saldos sdo balance limite")
OPENING = _words("anterior ant inicial opening previous initial beginning starting brought")
OTHER = _words(
    "bloqueado bloq disponivel disponible available limite aplic apl aplicacao aplicacoes invest investimentos canje"
    " promedio medio provisionado"
)
BALANCE_WORDS = (BALANCE_HEADS | OPENING | OTHER) | _words(
    "final atual actual nuevo total parcial diario conta cuenta cta corrente corriente c cc closing ending current"
    " account forward carried transportar automatica automaticas aut facil credito cheque especial com"
)


def label_of(text: str, is_dated: bool, is_strict: bool) -> Label | None:
    """`text` is caseless. A strict label holds only words that labels are made of; another only begins like one."""
    text = SPACED.sub(lambda spaced: spaced[0].replace(" ", ""), text)
    words = words_in(text)
    if not is_dated and (count := COUNT.fullmatch(text)):
        digits = re.sub(r"\D", "", count["before"] or count["after"] or "")
        return Label(Sum.TOTAL, int(digits)) if digits else Label(None)
    if not re.search(r"[a-z][-_.]?\d|[a-z]_", text):  # "total-7" is an id.
        if words & BALANCE_HEADS and words <= BALANCE_WORDS and words != {"limite"}:
            return Label(Sum.OTHER_BALANCE if words & OTHER else Sum.OPENING if words & OPENING else Sum.CLOSING)
        if words <= TOTAL_WORDS and (words & TOTAL_HEADS or (words & {"resultado", "result"} and not is_dated)):
            return Label(Sum.SIDE_TOTAL if words & SIDE_WORDS else Sum.TOTAL)
    if not is_strict and (TOTAL.fullmatch(text) or (not is_dated and LOOSE_TOTAL.fullmatch(text))):
        return Label(Sum.OPENING if words & BALANCE_HEADS and words & OPENING else Sum.PART)
    return None


def is_only_a_balance(text: str) -> bool:
    """Whether no payment could be described so. "Saldo final" could be the rest of an order's price."""
    return bool(SPACED.search(text) or "dia" in text.split() or words_in(text) & OTHER - {"limite"})


def words_in(text: str) -> set[str]:
    return {word for word in re.findall("[a-z]+", text) if word not in FILLERS and word not in month_names()}
