"""Reads every page in a made-up language that brackets whatever went through translation."""

import re
from html.parser import HTMLParser

import pytest
from django.conf import settings
from django.utils import translation

from dashboard.common.zones import zones
from ingest.actions.audit import Actor
from ingest.models.people import User
from ingest.providers import PROVIDERS
from tests.db.dashboard.routes import client_of
from tests.planted import crawl, plant

SPOKEN_ATTRIBUTES = ("title", "aria-label", "placeholder", "alt", "data-confirm", "label")
GEOMETRY = ("x", "y", "x1", "x2", "y1", "y2", "cx", "cy", "r", "width", "height", "max", "min", "step")
NAMES = {"Recibo", "Minha", "Konta", "Mono"}
LISTED = {label for _, label in [*zones(), *settings.LANGUAGES]}
WORD = re.compile(r"(?<![\w./:@=-])[A-Za-z][a-z]+(?![\w/@=-]|[.:][\w/])")


class Prose(HTMLParser):
    """What a reader sees or hears, less what is set as code, and the numbers that draw the page."""

    def __init__(self, page):
        super().__init__()
        self.text, self.geometry, self.code = [], [], []
        self.feed(page)

    def handle_starttag(self, tag, attributes):
        attributes = {name: value or "" for name, value in attributes}
        self.geometry += [attributes[name] for name in GEOMETRY if name in attributes]
        self.text += [attributes[name] for name in SPOKEN_ATTRIBUTES if name in attributes]
        is_code = tag in ("code", "pre", "kbd") or {"mono", "copyable"} & set(attributes.get("class", "").split())
        if is_code or tag in self.code:
            self.code.append(tag)

    def handle_endtag(self, tag):
        if self.code[-1:] == [tag]:
            self.code.pop()

    def handle_data(self, data):
        if not self.code:
            self.text.append(data)

    def unmarked(self):
        text, count = "\n".join(self.text), 1
        while count:
            text, count = re.subn("⟦[^⟦⟧]*⟧", "", text)
        return {line.strip() for line in text.splitlines() if set(WORD.findall(line)) - NAMES}


@pytest.fixture
def bracketed(monkeypatch):
    def bracket(translate):
        return lambda *message: f"⟦{translate(*message)}⟧"

    for name in ("gettext", "ngettext", "pgettext", "npgettext"):
        monkeypatch.setattr(translation._trans, name, bracket(getattr(translation._trans, name)))


def test_no_template_has_words_outside_a_translation():
    """Also the branches that no crawl reaches."""
    found = []
    for path in sorted((settings.ASSETS / "templates").rglob("*.html")):
        source = re.sub(r"{% blocktranslate.*?{% endblocktranslate %}", "", path.read_text(), flags=re.DOTALL)
        source = re.sub(r"<style>.*?</style>", "", source, flags=re.DOTALL)  # Of a page that is saved as a file.
        found += [f"{path.name}: {line}" for line in Prose(re.sub(r"{[{%#].*?[}%#]}", " ", source)).unmarked()]
    assert not found, "\n".join(found)


def is_data(line):
    """What was planted, and names that are the same in every language."""
    names = {"admin", "erp", "fragile", "see", Actor.cli().name, *PROVIDERS, *NAMES}
    for provider in PROVIDERS.values():
        names.update(provider.label.split(), provider.paths)
        names.update(WORD.findall(" ".join(path for paths in provider.paths.values() for path in paths)))
    return line in LISTED or re.search(r"\w+Error: |HTTP \d", line) or set(WORD.findall(line)) <= names


@pytest.mark.long
def test_every_page_follows_its_readers_language_and_zone(installation, request):
    plant(installation, "x1")
    installation.stop()
    request.getfixturevalue("bracketed")
    # Russian has a decimal comma, and its dates and units have no Latin letters to be taken for English.
    User.objects.update(language="ru", time_zone="Asia/Tokyo")
    faults, zones_shown = {}, set()
    for url, response, text in crawl(client_of("admin")):
        if response.status_code != 200 or not response["Content-Type"].startswith("text/html"):
            continue
        # A receipt is in the customer's language and zone. The page around it is in the reader's.
        text = re.sub(r'<article class="card receipt".*?</article>', "", text, flags=re.DOTALL)
        page = Prose(text)
        zones_shown.update(re.findall(r":\d\d ([A-Z]\S*)</time>", text))
        found = [
            *(line for line in page.unmarked() if not is_data(line)),
            *(f"{number} is no number to a browser" for number in page.geometry if "," in number),
            *re.findall(r"(?:R\$|COP)\s?[\d,]+\.\d\d\b", " ".join(page.text)),
        ]
        for fault in found:
            faults.setdefault(fault, url)
    assert not faults, "\n".join(f"{url}: {fault}" for fault, url in faults.items())
    assert zones_shown == {"JST"}
