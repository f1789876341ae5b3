import pytest

from ingest import handlers
from ingest.handlers import handler
from ingest.rules.handling import Definition


@pytest.fixture(autouse=True)
def registry(monkeypatch):
    monkeypatch.setattr(handlers, "_registry", {})
    return handlers._registry


def credit(event):
    return "called"


def test_the_decorator_registers_the_function_and_leaves_it_callable(registry):
    assert handler("pix.charge.paid", "pix.payout.*")(credit)(None) == "called"
    assert registry == {"credit": (Definition("credit", ("pix.charge.paid", "pix.payout.*"), 5, 30), credit)}


@pytest.mark.parametrize(
    ("patterns", "options", "said"),
    [
        ([], {}, "string of its own"),
        ([credit], {}, "string of its own"),
        ([["a", "b"]], {}, "string of its own"),
        (["a, b"], {}, "string of its own"),
        (["*"], {"retries": -1}, "retries"),
        (["*"], {"timeout": 0}, "timeout"),
        (["*"], {"timeout": float("nan")}, "timeout"),
        (["*"], {"name": ""}, "printable"),
        (["*"], {"name": "forward:erp"}, "kept for destinations"),
        (["*"], {"name": "taken"}, "Two handlers"),
    ],
)
def test_a_mistake_is_named_on_import(patterns, options, said):
    handler("*", name="taken")(credit)
    with pytest.raises((TypeError, ValueError), match=said):
        handler(*patterns, **options)(credit)


def test_a_generator_is_refused():
    with pytest.raises(TypeError, match="yields"):
        handler("*", name="lazy")(lambda event: (yield))
