import pytest

from ingest.rules.known_values import KnownValues
from ingest.rules.masking import HIDDEN, Reader, mask, mask_text, masking_for

KEY = "7d9f0335-8dcc-4054-9bf9-0dbd61d36906"


@pytest.fixture
def asked():
    """Masks for a reader whose database has one document, and lists the look-ups."""
    batches = []

    def find(terms):
        batches.append(set(terms))
        return terms & {"d:5123457"}

    with masking_for(Reader(KnownValues(find))):
        yield batches


@pytest.mark.parametrize("spelling", ["5123457", "5.123.457", "5,123,457", "5 123 457", "0005123457"])
@pytest.mark.parametrize("text", ["{}", "de Ejemplo {}.", "cliente{}", "order-{}", "a\\n{}", "id={}&x", "ticket {}"])
def test_a_stored_document_is_masked_in_any_spelling(asked, text, spelling):
    shown = mask_text(text.format(spelling))
    assert HIDDEN in shown and "123" not in shown


@pytest.mark.parametrize("text", ["5123458", "51234570", "COP 5.123.457", "#5123457", "ab5123457cd"])
def test_other_numbers_and_amounts_stay(asked, text):
    assert mask_text(text) == text


def test_a_document_inside_a_longer_reference_is_masked(asked):
    assert mask_text("2026-5123457/2") == "2026-•••/2"


def test_a_payload_takes_one_look_up_and_keeps_its_amounts(asked):
    shown = mask({"amount": 5123457, "ref": 5123457, "notes": [f"lote {100_001 + n}" for n in range(50)]})
    assert (shown["amount"], shown["ref"], len(asked)) == (5123457, HIDDEN, 1)


def test_a_value_that_one_field_marks_is_masked_in_the_others():
    marked = {"pix_key": KEY, "account": {"number": "12345-6", "type": "savings"}, "street": "Los Tres Pinos"}
    shown = mask({"payer": marked, "description": f"savings {KEY.upper()} 123456 en LOS TRES PINOS"})
    assert shown["description"] == "savings •••06 ••• en •••OS"
    assert mask({"description": KEY}) == {"description": KEY}


@pytest.mark.parametrize(
    "payload",
    [
        {"address": "Flores 1990"},
        {"payer": {"address": {"street_name": "Flores", "number": 1990, "zip_code": "01990-000", "city": "Flores"}}},
        {"endereco": "Flores", "logradouro": "Flores", "cep": "01990000", "direccion": "Flores", "postalCode": "1990"},
        {"birth_date": "1990-02-03", "dateOfBirth": "03/02/1990", "fecha_nacimiento": "1990-02-03", "dob": 19900203},
        {"note": "mora na Rua das Flores, 1990 e nasceu em 03/02/1990, CEP 01990-000"},
        {"note": "Cra 7 # 19-90, calle 45A sur No. 19-90, fecha de nacimiento: 3 de febrero de 1990"},
        {"error": "KeyError in {'birth_date': '1990-02-03', 'address': 'Flores 12'}"},
    ],
)
def test_addresses_and_birth_dates_are_masked(payload):
    assert not any(part in str(mask(payload)) for part in ("Flores", "1990", "19-90"))


def test_a_network_address_and_a_ticket_number_are_not_personal():
    kept = {"address": "203.0.113.7", "ip_address": "2001:db8::1", "note": "ver ticket 48213377 e chamado 48213378"}
    assert mask(kept) == kept
