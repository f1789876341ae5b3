import json
import random
import uuid
from decimal import Decimal

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ingest.rules.documents import is_cnpj, is_cpf
from ingest.rules.masking import HIDDEN, mask, mask_body, mask_text

CPF = "52998224725"
EVP = "7d9f0335-8dcc-4054-9bf9-0dbd61d36906"
SURE = [
    CPF,
    "529.982.247-25",
    "529982247-25",
    "123.456.789-00",
    "11222333000181",
    "11.222.333/0001-81",
    "12.ABC.345/01DE-35",
    "12ABC34501DE35",
    "900.123.456-7",
    "ana.maria+pix@example.com.br",
    "+5511987654321",
    "+57 300 123 4567",
    "(11) 98765-4321",
]
LIKELY = [
    "1020304050",
    "79123456",
    "1.020.304.050",
    "79.123.456",
    "900123456-7",
    "3001234567",
    "300 123 4567",
    "@ana123",
]


@pytest.mark.parametrize("value", SURE + LIKELY)
@pytest.mark.parametrize(
    "text", ["no wallet for {}", "KeyError: '{}'", "Pago de ANA, {}.", "b'a b\\n{}'", "{} not found", "de ANA ({})"]
)
def test_prose_loses_personal_values(text, value):
    shown = mask_text(text.format(value))
    before, after = text.split("{}")
    assert value[1:-2] not in shown and HIDDEN in shown
    assert shown.startswith(before) and shown.endswith(after)


@pytest.mark.parametrize("value", SURE)
def test_an_id_loses_what_is_surely_personal(value):
    assert value not in mask_text(value)
    assert value not in mask_text(f"order:{value}")


@pytest.mark.parametrize(
    ("text", "value"),
    [
        ("Transferencia de ANA C.C. No. 4123456", "4123456"),
        ("CC4123456", "4123456"),
        (f"cpf{CPF}", CPF),
        (f"user_{CPF}_1", CPF),
        ("cédula de ciudadanía 412345", "412345"),
        ("conta corrente 12345-6", "12345"),
        (f"chave pix {EVP}", EVP),
        (f"failed on {{'recipient_key': '{EVP}', 'amount': 5}}", EVP),
        ('{"payee": {"bank_account": {"number": "4455", "type"', "4455"),
        ('"{\\"documentNumber\\": \\"412345\\"}"', "412345"),
        ("https://x.test/a?b=1&document=412345&c=2", "412345"),
        ("to=ana%40example.com", "ana"),
    ],
)
def test_a_label_gives_a_value_away(text, value):
    assert value not in mask_text(text)


@pytest.mark.parametrize(
    "text",
    [
        "E0483840320261103120000000000001",
        "return D04838403202611031200aB3dE6gH9jK of E04838403202611031200a52998224725",
        "at 2026-11-03T12:00:00.123456+00:00 and 2026-11-03 12:00:00-03:00",
        "paid R$ 1.234.567,89 and $ 1.600.500 and 1234567.89 and 12.345.678 COP",
        f"amount {CPF} and 'fee_amount': 12345678",
        "sent at 1772774221, on 20261103",
        "order 12345678 of po-12345678, doc-1001",
        f"event {EVP} from 10.100.200.123",
        "00012345678",
        "1020304050",
        "trn_02yQKz8aWn3c7",
        '  File "/srv/app/wallet.py", line 12, in credit\n    account = find(event.data["payer_document"])',
        "  File x\n        @handler\n    @retry(3)",
        f"idempotency_key={EVP} account_id=20417",
    ],
)
def test_amounts_ids_times_and_code_are_left_alone(text):
    assert mask_text(text) == text


def test_random_ids_are_left_alone():
    chance = random.Random(1)
    for _ in range(3000):
        one = uuid.UUID(int=chance.getrandbits(128))
        text = f"see {one} PIXOUT{one.hex} E04838403202611031200{one.hex[:11]}"
        assert mask_text(text) == text


@pytest.mark.parametrize(
    "path",
    [
        "payer_document",
        "data.recipientDocument",
        "recipient_key",
        "payee.document_number",
        "payee.bank_account.number",
        "payer_account",
        "target.creditor_account.value",
        "target.key_value",
        "query.value",
        "tax_id",
        "document.id",
        "Cédula",
        "contact.phoneNumber",
    ],
)
@pytest.mark.parametrize("value", [412345, "abc412345", ["412345"]])
def test_a_personal_key_hides_whatever_it_holds(path, value):
    for key in reversed(path.split(".")):
        value = {key: value}
    assert "41234" not in json.dumps(mask(value))


@pytest.mark.parametrize("value", [*SURE, *LIKELY, int(CPF), 1020304050, 1234567890])
def test_an_unknown_key_is_judged_by_its_value(value):
    assert str(value) not in json.dumps(mask({"extra": [{"titular": value}]}), ensure_ascii=False)


def test_the_rest_of_a_payload_is_untouched():
    payload = {
        "amount": int(CPF),
        "paid_amount": {"amount": "1020304050", "currency": "COP"},
        "fx_rates": Decimal("4002.240"),
        "account_id": 20417123,
        "external_id": "1020304050",
        "payer_ispb": "04838403",
        "document_type": "CC",
        "bank_account": {"type": "savings", "bank_code": "007", "id": "acc_1"},
        "recipient_key": None,
        "created": 1772774221,
        "ok": True,
    }
    assert mask(payload) == payload


def test_keys_are_masked_and_stay_apart():
    masked = mask({"ana@example.com": 1, "abel@example.com": 2})
    assert "example" not in str(masked) and list(masked.values()) == [1, 2]


@pytest.mark.parametrize(
    "body",
    [
        b'{"a": "\\u00352998224725"}',
        b'{"payer_document": 52998224725',
        b"\xff\xfe cpf 52998224725",
        f"hello {CPF}".encode("utf-16"),
        b"[" * 5000 + CPF.encode(),
        CPF.encode(),
    ],
    ids=range(6),
)
def test_any_body_is_masked(body):
    shown = mask_body(body)
    assert HIDDEN in shown and CPF[1:] not in shown.replace("\0", "")


@pytest.mark.parametrize("unit", ["a", "1", "1.", "a@", "a@a.", "a=", "key:'", "cc ", "+1 ", "%40", "a.", "\\", " "])
@pytest.mark.slow
def test_a_hostile_body_of_the_largest_size_is_finished(unit):
    """A pattern that went back over the text would need hours, and meet the suite's time limit."""
    assert mask_body(b"x" + unit.encode() * (2**20 // len(unit))).startswith("x")


@settings(derandomize=True, deadline=None, max_examples=100)
@given(st.binary() | st.text().map(lambda text: json.dumps({text: text}).encode()))
def test_the_result_can_always_be_sent(body):
    assert b"\0" not in mask_body(body).encode()


def test_check_digits():
    assert is_cpf("529.982.247-25") and is_cnpj("12.abc.345/01de-35")
    assert not any([is_cpf("52998224726"), is_cpf("11111111111"), is_cnpj("12ABC34501DE36")])
