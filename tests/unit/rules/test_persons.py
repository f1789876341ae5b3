import json

import pytest

from ingest.providers import PROVIDERS
from ingest.rules.blanking import Blanker, Part
from ingest.rules.facts import Facts
from ingest.rules.persons import Person, mask_names, typed_documents

PERSON = Person(["1234567890"], ["joao conceicao araujo"], ["joao@example.com", "11987654321"])


@pytest.mark.parametrize(
    "spelling",
    [
        *("01234567890", "012.345.678-90", "1234567890", "012 345 678 90"),
        *("João da Conceição Araújo", "JOAO CONCEICAO ARAUJO", "Joa\u0303o Conceicao Araujo", "joao_conceicao_araujo"),
        *(r"Jo\u00e3o Concei\u00e7\u00e3o Ara\u00fajo", "Jo%C3%A3o+Concei%C3%A7%C3%A3o%20Araujo"),
        *("JOAO@example.com", "joao%40example.com", "+5511987654321", "+55 11 98765-4321"),
    ],
)
def test_every_spelling_is_erased(spelling):
    assert PERSON.erased_from(f"of {spelling}, today") == "of [erased], today"


@pytest.mark.parametrize("text", ["91234567890", "12345678901", "João Araújo", "xjoao@example.com", "Conceição"])
def test_other_peoples_values_stay(text):
    assert not PERSON.is_mentioned_in(text)


def test_a_word_alone_is_a_name_only_with_a_capital():
    assert Person([], words=["rosa"]).erased_from("Rosa wore rosa") == "[erased] wore rosa"
    assert mask_names("Rosa wore rosa", lambda terms: terms & {"n:rosa"}) == "••• wore rosa"


def test_a_nit_is_the_same_with_or_without_its_check_digit():
    assert typed_documents("NIT 900.123.456-8") == typed_documents("900123456") == ["900123456", "9001234568"]


def blank(body, read=lambda headers, body: [Facts()]):
    raw = json.dumps(body).encode()
    parts = [Part(body, read({}, raw)[0], None, True)]
    return json.loads(Blanker(PROVIDERS["minhakonta"].dialect(), (), PERSON).blank({}, raw, parts, read)[1])


def test_only_amounts_times_and_what_is_read_stay():
    kept = {"external_id": "order-1", "net_amount": 5, "seen_at": "2026-11-03T12:00:00Z", "live": True}
    gone = {"nick": "Jojo", "phone": 11987654321, "birth_date": "2001-02-03", "tags": ["vip"], "joao@example.com": "x"}
    assert blank(kept | gone) == kept | {"nick": "", "phone": None, "birth_date": "", "tags": [""]}


def test_what_a_providers_code_needs_outside_its_paths_is_put_back():
    def read(headers, body):
        payload = json.loads(body)
        return [Facts(type=payload["kind"], problem="" if payload["payer"] else "payer")]

    assert blank({"kind": "paid", "payer": "Jojo", "nick": "Jojo"}, read) == {
        "kind": "paid",
        "payer": "[erased]",
        "nick": "",
    }
