import pytest

from ingest import handlers
from ingest.handlers import handler, on_change
from ingest.rules.handling import Definition, Subject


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


def test_a_change_handler_is_always_ordered_and_an_event_handler_if_it_asks(registry):
    on_change("payment.*", name="wallet", retries=1)(credit)
    handler("*", ordered=True)(credit)
    assert [definition for definition, _ in registry.values()] == [
        Definition("wallet", ("payment.*",), 1, 30, Subject.CHANGES, True),
        Definition("credit", ("*",), 5, 30, Subject.EVENTS, True),
    ]


@pytest.mark.parametrize("pattern", ["pix.charge.paid", "payment.setled", "settled"])
def test_a_change_handler_that_could_never_run_is_refused(pattern):
    with pytest.raises(ValueError, match=f"No change has the type '{pattern}'. The types are payment.pending, "):
        on_change("payment.failed", pattern)


def test_a_generator_is_refused():
    with pytest.raises(TypeError, match="yields"):
        handler("*", name="lazy")(lambda event: (yield))
