import ast
import re

import pytest
from django.utils import translation

from tests.unit.translations.update import (
    KEYWORDS,
    LOCALES,
    forms,
    marked_text,
    read_catalog,
    source_files,
    update,
    write_catalog,
)

PLACEHOLDER = re.compile(r"%(?:\(\w+\))?[-#+.\d]*[a-zA-Z%]?|\{[^{}]*\}|</?\w[^<>]*>")


def by_text(catalog):
    return {(message.context, forms(message.id)): message for message in catalog if message.id}


def placeholders(text):
    return sorted(PLACEHOLDER.findall(text))


def faults(catalog, marked):
    translated, marked = by_text(catalog), by_text(marked)
    found = [("missing", english[0]) for _, english in marked.keys() - translated.keys()]
    for (context, english), message in translated.items():
        texts = forms(message.string)
        # A singular may show the count where English does not: Portuguese uses it for zero too.
        allowed = [[placeholders(form) for form in english[number:]] for number in range(len(english))]
        if (context, english) not in marked:
            found.append(("stale", english[0]))
        elif not all(text.strip() for text in texts) or len(texts) != len(english):
            found.append(("missing", english[0]))
        elif message.fuzzy:
            found.append(("fuzzy", english[0]))
        elif any(placeholders(text) not in fitting for text, fitting in zip(texts, allowed, strict=True)):
            found.append(("placeholders", english[0]))
    return sorted(found)


@pytest.fixture(scope="module")
def marked():
    return marked_text()


def test_each_language_has_a_catalog(settings):
    assert [translation.to_locale(code) for code, _ in settings.LANGUAGES] == ["en", *LOCALES]


@pytest.mark.parametrize("locale", LOCALES)
def test_the_catalog_is_complete(locale, marked):
    assert faults(read_catalog(locale), marked) == [], (
        "Run `uv run python -m tests.unit.translations.update`, and translate."
    )


@pytest.mark.parametrize("locale", LOCALES)
def test_django_shows_what_the_catalog_says_now(locale):
    def shown(context, english):
        if len(english) == 1:
            return (translation.pgettext(context, *english) if context else translation.gettext(*english),)
        if context:
            return tuple(translation.npgettext(context, *english, count) for count in (1, 2))
        return tuple(translation.ngettext(*english, count) for count in (1, 2))

    catalog = by_text(read_catalog(locale))
    written = {key: forms(each.string) for key, each in catalog.items() if all(forms(each.string)) and not each.fuzzy}
    assert written
    with translation.override(translation.to_language(locale)):
        assert {key: shown(*key) for key in written} == written, "`uv sync` compiles the catalogs."


def test_no_marked_text_hides_in_or_is_made_by_an_f_string():
    """The first is not extracted on Python 3.11, and the second can match no catalog."""

    def marks(node):
        return isinstance(node, ast.Call) and getattr(node.func, "id", None) in KEYWORDS

    hidden = [
        f"{path}:{node.lineno}"
        for path in source_files()
        if path.suffix == ".py"
        for node in ast.walk(ast.parse(path.read_bytes()))
        if (isinstance(node, ast.JoinedStr) and any(map(marks, ast.walk(node))))
        or (marks(node) and any(isinstance(argument, ast.JoinedStr) for argument in node.args))
    ]
    assert hidden == []


def test_each_kind_of_fault_is_found_and_an_update_keeps_what_was_translated(tmp_path):
    def found():
        return faults(read_catalog("pt_BR", tmp_path), marked_text(tmp_path))

    def translate(english, text, context=None):
        catalog = read_catalog("pt_BR", tmp_path)
        catalog.get(english, context).string = text
        write_catalog(catalog, tmp_path)

    for folder in ("ingest", "templates"):
        (tmp_path / folder).mkdir()
    code = tmp_path / "ingest/words.py"
    code.write_text('gettext_lazy("Held for %(time)s")')
    (tmp_path / "templates/page.html").write_text(
        '    <p>It\'s {% translate "Link" context "verb" %}\n'
        "  {% blocktranslate count n=2 %}One <b>run</b>{% plural %}{{ n }} <b>runs</b>{% endblocktranslate %}"
    )
    update(tmp_path)
    assert found() == [("missing", "Held for %(time)s"), ("missing", "Link"), ("missing", "One <b>run</b>")]

    translate("Link", "Vincular", "verb")
    translate("One <b>run</b>", ("%(n)s <b>execução</b>", ""))
    for wrong in ("Retido", "Retido há %(tempo)s", "Retido há %(time)", "100% retido há %(time)s"):
        translate("Held for %(time)s", wrong)
        assert found() == [("missing", "One <b>run</b>"), ("placeholders", "Held for %(time)s")]
    translate("Held for %(time)s", "Retido há %(time)s")
    translate("One <b>run</b>", ("%(n)s <b>execução</b>", "%(n)s <b>execuções"))
    assert found() == [("placeholders", "One <b>run</b>")]
    translate("One <b>run</b>", ("%(n)s <b>execução</b>", "%(n)s <b>execuções</b>"))
    assert found() == []

    code.write_text('gettext_lazy("Held up for %(time)s")')
    assert found() == [("missing", "Held up for %(time)s"), ("stale", "Held for %(time)s")]
    update(tmp_path)
    assert found() == [("fuzzy", "Held up for %(time)s")]
