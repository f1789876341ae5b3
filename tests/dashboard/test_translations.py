"""Every text that is marked for translation is in the compiled catalogs, which are what the pages read."""

import os
import re
import shutil
import subprocess
import sys

import pytest
from babel.messages.mofile import read_mo
from babel.messages.pofile import read_po
from django.conf import settings
from django.utils.translation import to_locale

LOCALES = [to_locale(code) for code, _ in settings.LANGUAGES if code != settings.LANGUAGE_CODE]


@pytest.fixture(scope="module")
def marked(tmp_path_factory):
    if not shutil.which("xgettext"):
        pytest.skip("Finding the marked texts needs GNU gettext on PATH.")
    copy = tmp_path_factory.mktemp("marked")
    for top in ("dashboard", "ingest", "templates"):
        shutil.copytree(settings.ASSETS / top, copy / top, ignore=shutil.ignore_patterns("locale", "__pycache__"))
    (copy / "locale").mkdir()
    command = [sys.executable, "-P", "-m", "django", "makemessages", "--locale", "en"]
    subprocess.run(command, cwd=copy, env={"PATH": os.environ["PATH"]}, check=True)
    with open(copy / "locale/en/LC_MESSAGES/django.po", "rb") as template:
        return [message for message in read_po(template) if message.id]


def forms(text):
    return [text] if isinstance(text, str) else list(text)


def placeholders(text):
    return set(re.findall(r"%\(\w+\)[sd]|{\w*}", " ".join(forms(text))))


@pytest.mark.parametrize("locale", LOCALES)
def test_no_translation_is_missing(marked, locale):
    with open(f"{settings.LOCALE_PATHS[0]}/{locale}/LC_MESSAGES/django.mo", "rb") as compiled:
        catalog = read_mo(compiled)
    translations = {(found.context, forms(found.id)[0]): found.string for found in catalog}

    def is_translated(message):
        text = translations.get((message.context, forms(message.id)[0]), "")
        return all(forms(text)) and placeholders(text) == placeholders(message.id)

    assert marked
    assert [message.id for message in marked if not is_translated(message)] == []
