"""What the words in a side, type or status column mean: as a person said, else as banks and ERPs use them."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from enum import StrEnum
from functools import lru_cache

from ingest.rules.content import digest
from ingest.rules.ledger.cells import Cell, text_of
from ingest.rules.terms import caseless


class Topic(StrEnum):
    SIDE = "side"
    STATUS = "status"
    ROW = "row"


class Meaning(StrEnum):
    CREDIT = "credit"
    DEBIT = "debit"
    REVERSAL = "reversal"  # It takes its amount away from the other rows of its id.
    ENTRY = "entry"  # It counts as it is written.
    VOID = "void"  # Cancelled, failed or unpaid, so no money is expected.
    SKIP = "skip"


MEANINGS = {
    Topic.SIDE: (Meaning.CREDIT, Meaning.DEBIT, Meaning.REVERSAL, Meaning.ENTRY, Meaning.SKIP),
    Topic.STATUS: (Meaning.ENTRY, Meaning.VOID, Meaning.REVERSAL, Meaning.SKIP),
    Topic.ROW: (Meaning.ENTRY, Meaning.SKIP),
}
SIDES = (Meaning.CREDIT, Meaning.DEBIT)

# The patterns are for text with no accents, case or punctuation.
_NOTE = "(?:notas? (?:de )?|a )?"
_IN = "in|receitas?|entradas?|ingresos?|recebimentos?|receber|income|inflow|incoming|inbound|cash ?in|money in"
_OUT = "out|despesas?|saidas?|salidas?|egresos?|gastos?|pagar|expenses?|outflow|outgoing|outbound|cash ?out|money out"
CREDIT = rf"\+|c|cr|cred|h|nc|{_NOTE}credit[oe]?s?|credora?|acreedora?|haber|haver|abonos?|{_IN}"
DEBIT = rf"-|d|db|dr|deb|nd|{_NOTE}debit[oe]?s?|devedora?|deudora?|debe|deve|cargos?|{_OUT}"
# A credit may be money in or money out. These words say which.
FLOW = re.compile(f"{_IN}|{_OUT}|(?:pix )?(?:recebido|enviado)")
SIDE_WORD = re.compile(f"(?P<credit>{CREDIT})|(?P<debit>{DEBIT})")
SIDE_PHRASE = re.compile(
    r"(?P<credit>(?:.* )?(?:recebid[oa]s?|recibid[oa]s?|received|a receber|por cobrar)(?: .*)?|recebimento .*)"
    r"|(?P<debit>(?:.* )?(?:enviad[oa]s?|efetuad[oa]s?|sent|a pagar|por pagar)(?: .*)?)"
)
# Beside "Recebimento", "Pagamento" is a debit. Beside "Estorno" alone, it may as well be a customer's payment.
LIKELY_SIDE = re.compile(
    "(?P<credit>e|r|vendas?|ventas?|sales?|depositos?|deposits?|recaudos?|cobros?|cobrancas?|consignacion|receipts?"
    "|collections?|pay ?ins?)"
    "|(?P<debit>s|p|pagamentos?|pagos?|payments?|payouts?|compras?|saques?|retiros?|retiradas?|withdrawals?)"
)
REVERSAL = re.compile(
    r"(?:pix )?(?:estornos?|devoluc(?:ao|oes|ion|iones)|(?:devolvid|estornad|devuelt|reversad|revertid|reembolsad)[oa]"
    r"|reembolsos?|revers(?:o|ao|ion|al|ed)|refund(?:s|ed)?|return(?:s|ed)?|chargebacks?|contracargos?|cancelamento"
    r"|anulacion)\b(?!(?: pix)? (?:recebid|recibid|enviad)).*"
)
METHOD = re.compile(
    r"(?:pix|boleto|ted|doc|dinheiro|efectivo|cash|cheque|pse|nequi|cartao|tarjeta|card)"
    r"(?: (?:de )?(?:credito|debito))?"
)
STATUS = re.compile(
    r"(?P<entry>(?:pag|pagad|recebid|recibid|recaudad|cobrad|liquidad|quitad|baixad|conciliad|confirmad|aprovad|aprobad"
    "|concluid|completad|complet|efetivad|efetuad|realizad|processad|procesad|compensad|finalizad|exitos|aplicad"
    "|contabilizad|lancad|creditad|acreditad|abonad|ativ|activ|enviad|transferid|depositad|debitad|executad|ejecutad"
    "|aceit|aceptad|autorizad|capturad|fechad|cerrad|terminad|registrad|valid|efectuad|desembolsad)[oa]s?"
    "|sent|transferred|executed|accepted|authori[sz]ed|captured|closed|finished|booked|matched|valid|active|credited"
    "|debited|paid|settled|completed?|confirmed|approved"
    "|(?:nao|no) conciliad[oa]|unreconciled"
    "|received|succeeded|success(?:ful)?|sucesso|posted|cleared|reconciled|processed|done|ok|normal|)"
    "|(?P<void>(?:cancelad|anulad|rejeitad|recusad|rechazad|negad|declinad|reprovad|fallid|falh|expirad|excluid"
    "|eliminad|vencid|atrasad|agendad|programad|previst)[oa]s?|falhou|erro|error|cancell?ed|void(?:ed)?|failed|rejected"
    "|declined|denied|expired|unpaid|overdue|scheduled|pending|pendente|pendiente|(?:em )?abert[oa]|a (?:pagar|receber"
    "|vencer)|por (?:pagar|cobrar)|aguardando pagamento|(?:nao|no|not) (?:pag[oa]|pagad[oa]|paid|efetivad[oa]))"
)
# A status with words that do not change it, as in "2 - Pagamento confirmado" or "Pago com atraso".
STATUS_PHRASE = re.compile(
    r"(?:\d+ )?(?:(?:pagamento|pago|payment|pix|transacao|transaccion|transaction|transferencia|transfer) )??"
    r"(?P<status>\w+)(?: (?:com sucesso|con exito|exitosamente|successfully|(?:com|em) atraso|em dia|in full|out"
    r"|total(?:mente)?|integral(?:mente)?|(?:via|por|com) pix))?"
)
CANCELLED = re.compile("(?:cancelad|anulad)[oa]|cancell?ed|void(?:ed)?")
DATE = re.compile(r"\d{1,4}[-/.]\d\d?[-/.]\d{1,4}|\d\d/\d{4}")
ANSWERS = dict.fromkeys(["s", "sim", "si", "y", "yes", "true", "verdadeiro", "verdadero", "x"], True) | dict.fromkeys(
    ["n", "nao", "no", "false", "falso", ""], False
)


@dataclass(slots=True)
class Word:
    """A word of a column, or a row's label, with the rows that have it."""

    topic: Topic
    text: str
    key: str
    usual: Meaning | None
    """What it means if no person says otherwise. None if it is not understood."""
    chosen: Meaning | None
    rows: int = 0
    is_asked: bool = False
    """Some row is unreadable until a person says what it means."""

    @property
    def meaning(self) -> Meaning | None:
        return self.chosen or self.usual


class Vocabulary:
    """The words met in one file."""

    def __init__(self, meanings: Mapping[str, str]) -> None:
        self.chosen = {key: Meaning(meaning) for key, meaning in meanings.items()}
        self.has_rows = any(key.startswith(Topic.ROW) for key in meanings)
        self.words: dict[str, Word] = {}
        self._by_cell: dict[tuple[Topic, Cell], Word] = {}

    def word(self, topic: Topic, cell: Cell, header: str = "") -> Word:
        if not (word := self._by_cell.get((topic, cell))):
            text = text_of(cell)[:100]
            usual = side_of(text) if topic is Topic.SIDE else status_of(text, header) if topic is Topic.STATUS else None
            key = key_of(topic, text)
            word = self._by_cell[topic, cell] = self.words.setdefault(
                key, Word(topic, text, key, usual, self.chosen.get(key))
            )
        return word

    def row(self, name: str) -> Word | None:
        """The word for rows of this name, if a person has chosen for them."""
        return self.word(Topic.ROW, name) if self.has_rows and key_of(Topic.ROW, name) in self.chosen else None


def key_of(topic: Topic, text: str) -> str:
    """How a choice names a word. It is a digest, since choices outlive the file and a row may name a person."""
    if topic is Topic.ROW:  # A footer's date changes from file to file.
        text = " ".join(word for word in caseless(text[:100]).split() if not DATE.fullmatch(word)) or text
    return f"{topic}-{digest('word', text if topic is Topic.ROW else plain_words(text))[-12:]}"


@lru_cache(maxsize=1024)
def plain_words(text: str) -> str:
    text = caseless(text[:200])
    return " ".join(re.findall("[a-z0-9]+", text)) or re.sub("[−–—]", "-", text.strip("() "))


def side_of(text: str) -> Meaning | None:
    words = plain_words(text)
    if REVERSAL.fullmatch(words):
        return Meaning.REVERSAL
    return _named(SIDE_WORD, words) or _named(SIDE_PHRASE, words) or _named(LIKELY_SIDE, words)


def status_of(text: str, header: str = "") -> Meaning | None:
    """Under a header that is itself a status, such as "Cancelado", the cells say yes or no."""
    words = plain_words(text)
    if header and words in ANSWERS and (asked := _named(STATUS, plain_words(header))):
        return Meaning.ENTRY if ANSWERS[words] == (asked is Meaning.ENTRY) else Meaning.VOID
    if not STATUS.fullmatch(words) and (phrase := STATUS_PHRASE.fullmatch(words)):
        words = phrase["status"]
    return _named(STATUS, "" if words == "-" else words)


def is_raised(flag: Cell) -> bool:
    """Whether a cell under "Cancelado" or "Data de cancelamento" says yes, or holds a date."""
    words = plain_words(text_of(flag))
    return ANSWERS.get(words, bool(words.strip("0 -")))


def _named(pattern: re.Pattern[str], words: str) -> Meaning | None:
    found = pattern.fullmatch(words)
    return Meaning(found.lastgroup or "") if found else None
