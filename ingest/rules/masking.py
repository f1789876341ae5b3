"""Hides personal values by the key they are under, by their shape, and by what is known from elsewhere.

Every pattern is bounded or possessive and starts at a token's edge, so hostile text takes linear time.
"""

import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from decimal import Decimal
from functools import lru_cache
from typing import Any

from ingest.rules import content
from ingest.rules.documents import is_cnpj, is_cpf
from ingest.rules.known_values import KnownValues
from ingest.rules.terms import words_of

HIDDEN = "•••"
LONGEST_INDENTED = 64 * 1024  # Indentation would multiply a large, deep body.


@dataclass
class Reader:
    """Whom text is masked for. Like the language, it is set for a whole request, so no page can forget it."""

    known: KnownValues = field(default_factory=KnownValues)
    revealed: bool = False
    declared: set[str] = field(default_factory=set)  # Values at the keys that the page's provider calls personal.


_reader: ContextVar[Reader | None] = ContextVar("reader", default=None)


def current_reader() -> Reader:
    return _reader.get() or Reader()


@contextmanager
def masking_for(reader: Reader) -> Iterator[None]:
    token = _reader.set(reader)
    try:
        yield
    finally:
        _reader.reset(token)


def _set(words: str) -> frozenset[str]:
    return frozenset(words.split())


# The words of keys and labels.
_DOCUMENT = _set(
    "document documents documento documentos doc cpf cnpj cpfcnpj cedula cc nit nuip rg dni taxid tin ssn"
    " identification identificacion identificacao passport pasaporte passaporte"
)
_PERSONAL = _DOCUMENT | _set(
    "email emails mail correo phone phones telephone tel telefone telefono fone celular cel cellphone mobile movil"
    " msisdn whatsapp key keys pixkey chave llave evp account accounts conta cuenta cta iban agencia branch pan"
)
_HOME = _set(
    "address addresses endereco direccion domicilio street logradouro rua calle bairro barrio neighborhood"
    " complemento cep zip zipcode postal postcode"
)
_BIRTH = _set("birth birthdate birthday dob born nascimento nacimiento")
_IDENTIFYING = _set("tax national legal fiscal personal")  # Before "id" or "number".
_NOT_A_PERSONS = _set("idempotency movement primary foreign duplicate error")  # Before "key".
_PEOPLE = _set("payer payee recipient receiver sender creditor debtor holder owner counterparty beneficiary")
_MEASURES = _set(
    "amount amounts fee fees balance total limit price net gross rate rates valor monto saldo importe tarifa"
    " at date time timestamp deadline count attempts size length bytes"
)
_IDS = _set(
    "id ids uuid txid ispb code order pedido orden invoice factura nf line event run delivery port pid"
    " ticket tiquete chamado protocolo radicado case caso"
)
_DESCRIBING = _MEASURES | _set("type tipo kind format status state name bank currency country code ispb")
_KEY_WORD_START = re.compile(r"(?<=[a-z0-9])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z])")

_EDGE = r"(?:(?<![^\W_])|(?<=\\[nrt])|(?<=%20))"  # An escaped space is an edge too.
_END = r"(?![^\W_])"
_QUOTE = r"""\\{0,3}["']"""
_PAIR = re.compile(  # As JSON, Python, a query string or a header writes it.
    rf"""(?<![\w.-])(?P<key>[\w.-]++)(?:{_QUOTE})?\]?[ \t]{{0,8}}[:=]\s{{0,40}}+(?>(?:\[\s{{0,40}}+)?)"""
    rf"""(?=(?:b?{_QUOTE}(?P<quoted>(?>(?:[^"'\\\n]|\\u){{1,200}}))|(?P<bare>[\w@+][\w@.+%/-]{{0,200}}+)))"""
)
_LABELLED = re.compile(  # As a person writes it: "C.C. No. 79123456", "conta corrente 12345-6".
    rf"(?:(?<![\w-])|(?<=\\[nrt]))(?P<label>c\.\s?c|c\.\s?e|c[eé]dula|tel[eé]fon[eo]|ag[eê]ncia|"
    rf"{'|'.join(sorted(_PERSONAL, key=lambda word: (-len(word), word)))})"
    r"(?:[\s.:#°º-]{1,4}+(?:pix|bre-b|de|ahorros|corriente|corrente|poupança|ciudadanía|number|n[uú]mero|nro|no?º?)\b){0,4}"
    r"[\s.:#°º-]{0,4}+"
    r"(?P<value>[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}|\d(?>(?:[./-]?\d| \d(?=\d\d)){3,30}))(?![^\W_])",
    re.IGNORECASE,
)
_SHAPES = re.compile(
    rf"""
      (?P<email> (?<![\w.+%-]) [\w.+%-]++ @ [\w-]++ (?>(?:\.[\w-]++)+) | (?<![\w.+-]) [\w.+-]++ %40 [\w.-]++ )
    | {_EDGE} (?:
        (?P<uuid> [0-9a-f]{{8}} (?:-[0-9a-f]{{4}}){{3}} -[0-9a-f]{{12}} )
      | (?P<certain>
            \d{{3}}\.\d{{3}}\.\d{{3}}[-./]\d\d                                    # CPF
          | [0-9a-z]{{2}}\.[0-9a-z]{{3}}\.[0-9a-z]{{3}}/[0-9a-z]{{4}}-?\d\d       # CNPJ
          | \d{{1,3}}(?:\.\d{{3}}){{2,3}}-\d                                      # NIT
          | \+\d (?:[ ().-]{{0,2}}\d){{9,14}}                          # International phone
          | \(\d{{2,3}}\) [ ]? \d{{3,5}} [ -]? \d{{4}}                            # Phone with its area
        )
      | (?P<cpf> \d{{3}}[ .]?\d{{3}}[ .]?\d{{3}}[ ./-]?\d\d )
      | (?P<cnpj> [0-9a-z]{{2}}\.?[0-9a-z]{{3}}\.?[0-9a-z]{{3}}/?[0-9a-z]{{4}}-?\d\d
                | \d\d[ ]\d{{3}}[ ]\d{{3}}[ ]\d{{4}}[ ]\d\d )
    ) {_END}
    """,
    re.VERBOSE | re.IGNORECASE,
)
_LIKELY = re.compile(  # In prose only: alone, these are as likely to be an id.
    r"""
    (?: (?<![\w.,/:#@$+-]) | (?<=\\[nrt]) | (?<=[^\W\d][,:]) ) (?:
        (?P<number> (?:5[57])? \d{8,11} (?:-\d)? | (?:1\.\d{3}|\d{1,3}) \.\d{3}\.\d{3} )   # Cédula, NIT, phone, account
      | (?:\d\d[ ])? 9\d{4}-\d{4} | \d\d[ ]9\d{4}[ ]\d{4} | 3\d\d[ -]\d{3}[ -]?\d{4}       # Mobile phone
      | (?P<alias> @[a-z0-9]{3,40} )                                                       # Bre-B key
    ) (?! [\w(] | [.,:/-]\w | [ ]?(?:COP|BRL|USD|pesos|reais)\b )
    """,
    re.VERBOSE | re.IGNORECASE,
)
_HOME_OR_BIRTH = re.compile(  # As a person writes them. The label stays.
    r"""
    \b (?:
        (?P<street> (?:rua|av|avenida|alameda|travessa|estrada|rodovia|praça) \.?[ ] )
            (?:[^\W\d][\w'.-]{0,30}+[ ]){0,5} [^\W\d][\w'.-]{0,30}+ ,?[ ] (?:n[º°o.]{1,2}[ ]?)? \d{1,5}
      | (?P<grid> (?:calle|cll?|carrera|cra|kra?|avenida|av|diagonal|dg|transversal|tv) \.?[ ]? )
            \d{1,3} [a-z ]{0,12}? (?:\#|n[º°o.]{1,2}) [ ]? \d{1,3} [a-z ]{0,6} - [ ]? \d{1,3}
      | (?P<postcode> cep [ .:]{0,3} ) \d\d\.?\d{3}-?\d{3}
      | (?P<birth> (?:nasc(?:imento|id[oa]|eu)?|naci(?:miento|d[oa]|ó)|birth(?:[ ]?da(?:te|y))?|born|dob)
            [ .:]{1,3} (?:(?:em|el|on)[ ])? )
            (?: \d{1,4}[./-]\d\d?[./-]\d{1,4} | \d\d?[ ](?:de[ ])?[^\W\d]{3,10}[ ](?:de[ ])?\d{4} )
    ) \b
    """,
    re.VERBOSE | re.IGNORECASE,
)
_IP_ADDRESS = re.compile(r"\d{1,3}(?:\.\d{1,3}){3}|[0-9a-f]{0,4}(?::[0-9a-f.]{0,15}){2,7}")
_ROUND_OR_A_TIME = re.compile(r"[\d.]*000|1[5-9]\d{8}(?:\d{3})?|20[23]\d(?:0[1-9]|1[0-2])[0-3]\d")
_COMPACT_TIME = re.compile(r"20[23]\d(?:0[1-9]|1[0-2])[0-3]\d(?!000)[0-2]\d[0-5]\d[0-5]\d")  # 000n is a CNPJ's branch.
_TIME = re.compile(r"20\d\d-\d\d-\d\d[T ]\d\d:\d\d[\d:.Z+-]*")
_NUMBER_OR_DAY = re.compile(r"-?\d+(?:\.\d+)?|20\d\d-\d\d-\d\d")
_CURRENCY = re.compile(r"(?:\$|\b(?:COP|BRL|USD))\s?-?$")


def mask_text(text: str) -> str:
    """One token is taken for an id, and loses only what is surely personal. Prose also loses what probably is."""
    if current_reader().revealed:
        return text
    return _mask_text(text, prose=len(text.split(maxsplit=1)) > 1)


def mask(value: Any) -> Any:
    """A copy of parsed JSON. A number that is hidden becomes a string."""
    if (reader := current_reader()).revealed:
        return value
    known = reader.known.including(personal_values(value))
    known.expect(str(value))
    with masking_for(Reader(known, declared=reader.declared)):
        return _mask(value, ())


def personal_values(value: Any, key: tuple[str, ...] = ()) -> Iterator[str]:
    """The values in parsed JSON that their keys show to be personal."""
    if isinstance(value, dict):
        for name, item in value.items():
            yield from personal_values(item, _within(key) + _words(name))
    elif isinstance(value, list):
        for item in value:
            yield from personal_values(item, key)
    elif isinstance(value, str | int | Decimal) and _is_personal(key, str(value)):
        yield str(value)


def key_words(keys: Sequence[str]) -> tuple[str, ...]:
    """The words of a path into JSON, however its keys are spelt."""
    return tuple(word for key in keys for word in _words(key))


def is_measure(keys: Sequence[str], text: str) -> bool:
    """Whether the value at this path is an amount, a count or a time, and no person's."""
    words = key_words(keys)
    if not words or not (_BIRTH | _DOCUMENT | _HOME).isdisjoint(words):
        return False
    is_amount = words[-1] in _MEASURES or words[-2:] == ("in", "cents") or words == ("value",)
    return bool(_TIME.fullmatch(text) or (is_amount and _NUMBER_OR_DAY.fullmatch(text)))


def _within(key: tuple[str, ...]) -> tuple[str, ...]:
    """What an object's key adds to the keys in it: `account.number` is read as `account_number`."""
    return key[-4:] if _is_personal(key) or key == ("query",) else ()


def mask_body(body: bytes) -> str:
    """Any bytes as masked text. JSON is laid out afresh, since only its structure says what a value is."""
    try:
        value = content.parse(body)
    except ValueError:
        # Without its NULs, UTF-16 is masked like any other text.
        return _mask_text(body.replace(b"\0", b"").decode(errors="replace"), prose=True)
    return content.dump(mask(value), 2 if len(body) <= LONGEST_INDENTED else None)


def masked_keys(value: dict[str, Any], within: str = "") -> Iterator[str]:
    """The dotted path to each value. A key can be personal too."""
    for key, item in value.items():
        path = within + content.storable(mask_text(key))
        yield from masked_keys(item, f"{path}.") if isinstance(item, dict) and item else [path]


def hide(value: str) -> str:
    """Keeps just enough of a personal value to check it with its owner."""
    if HIDDEN in value[:4] and len(value) <= len(HIDDEN) + 2:
        return value
    if "@" in value[1:]:
        return f"{value[0]}{HIDDEN}@{HIDDEN}"
    characters = [character for character in value if character.isalnum()]
    return HIDDEN + "".join(characters[-2:] if len(characters) >= 8 else ())


def _mask(value: Any, key: tuple[str, ...]) -> Any:
    if isinstance(value, dict):
        within = _within(key)
        masked: dict[str, Any] = {}
        for place, (name, item) in enumerate(value.items()):
            shown = mask_text(name)
            masked[f"{shown} ({place})" if shown in masked else shown] = _mask(item, within + _words(name))
        return masked
    if isinstance(value, list):
        return [_mask(item, key) for item in value]
    if isinstance(value, bool) or not isinstance(value, str | int | Decimal) or value == "":
        return value
    text = str(value)
    if _is_personal(key, text):
        return hide(text) if _BIRTH.isdisjoint(key) else HIDDEN
    last = key[-1] if key else ""
    if text in current_reader().declared and last not in _DESCRIBING:
        return hide(text)
    if last in _MEASURES and (text is not value or text.isdigit()):
        return value
    is_id = (last in _IDS or last in _MEASURES) and _PEOPLE.isdisjoint(key[-2:-1] if last == "id" else ())
    shown = mask_text(text) if is_id else _mask_text(text, prose=True)
    return value if shown == text else shown


@lru_cache(maxsize=1024)
def _short_words(key: str) -> tuple[str, ...]:
    return tuple(words_of(_KEY_WORD_START.sub(" ", key)))


def _words(key: str) -> tuple[str, ...]:
    return _short_words(key[-80:])


def _is_personal(key: tuple[str, ...], value: str = "") -> bool:
    if not _BIRTH.isdisjoint(key):
        return True
    if not _HOME.isdisjoint(key) and key[-1] not in ("type", "state", "country", "id"):
        return not _IP_ADDRESS.fullmatch(value)
    if not key or key[-1] in _DESCRIBING or not _NOT_A_PERSONS.isdisjoint(key):
        return False
    if key[-1] == "id":  # An `account_id` is the merchant's own, at the provider.
        return not (_DOCUMENT | _IDENTIFYING).isdisjoint(key)
    if key[-1] == "number":
        return not _IDS.intersection(key)
    return key == ("query", "value") or not _PERSONAL.isdisjoint(key)


def _mask_text(text: str, prose: bool) -> str:
    text = _LABELLED.sub(_labelled, _SHAPES.sub(_shaped, _mask_pairs(text)))
    if prose:
        text = _LIKELY.sub(_likely, _HOME_OR_BIRTH.sub(lambda found: found[found.lastindex or 0] + HIDDEN, text))
    return current_reader().known.replace(text, hide, _follows_currency)


def _follows_currency(found: re.Match[str]) -> bool:
    """An amount, or the number of one of our rows, that equals someone's document by chance."""
    before = found.string[max(found.start() - 8, 0) : found.start()]
    return bool(_CURRENCY.search(before)) or found.string == f"#{found[0]}"


def _mask_pairs(text: str) -> str:
    pieces, done = [], 0
    for pair in _PAIR.finditer(text):
        group = "quoted" if pair["quoted"] else "bare"
        # With no quotes it may be code, as in `account = find(event)`.
        is_value = group == "quoted" or re.search(r"\d{3}|@", pair[group])
        if pair.start(group) >= done and is_value and _is_personal(_words(pair["key"]), pair[group]):
            pieces += [text[done : pair.start(group)], hide(pair[group])]
            done = pair.end(group)
    return "".join(pieces) + text[done:]


def _shaped(found: re.Match[str]) -> str:
    text = found[0]
    if found["uuid"] or (found["cpf"] and not is_cpf(text)):
        return text
    if found["cnpj"] and (not is_cnpj(text) or _COMPACT_TIME.fullmatch(text)):
        return text
    return text if text.isdigit() and _label(found) in _MEASURES else hide(text)


def _labelled(found: re.Match[str]) -> str:
    label, value = found.string[found.start() : found.start("value")], found["value"]
    # "doc-1001" is somebody's reference, and "CC79123456" is not.
    is_id = " " not in label and (found["label"].lower() not in ("cpf", "cnpj", "cc", "nit") or len(value) < 7)
    return found[0] if is_id else label + hide(value)


def _likely(found: re.Match[str]) -> str:
    before = found.string[max(found.start() - 8, 0) : found.start()]
    if found["alias"] and before.isspace():  # A decorator in a traceback.
        return found[0]
    if found["number"] and (
        _ROUND_OR_A_TIME.fullmatch(found[0]) or _CURRENCY.search(before) or _label(found) in _MEASURES | _IDS
    ):
        return found[0]
    return hide(found[0])


def _label(found: re.Match[str]) -> str:
    """The word before a match."""
    before = _KEY_WORD_START.sub(" ", found.string[max(found.start() - 24, 0) : found.start()])
    return "".join(words_of(before)[-1:])
