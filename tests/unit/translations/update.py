"""Brings the catalogs up to the text in the source: `uv run python -m tests.unit.translations.update`."""

import io
from pathlib import Path

from babel.messages.catalog import Catalog
from babel.messages.extract import DEFAULT_KEYWORDS, extract
from babel.messages.pofile import read_po, write_po
from django.utils.translation.template import templatize

ROOT = Path(__file__).parents[3]
# Each with its rule for plurals, as in Django's own catalogs. Babel's would ask for a third form, for round millions.
LOCALES = {"pt_BR": "n > 1", "es_CO": "n != 1"}
KEYWORDS = DEFAULT_KEYWORDS | {"gettext_noop": None}
KEYWORDS |= {f"{name}_lazy": KEYWORDS[name] for name in ("gettext", "ngettext", "pgettext", "npgettext")}


def source_files(root=ROOT):
    patterns = ["recibo/**/*.py", "dashboard/**/*.py", "ingest/**/*.py", "templates/**/*.*"]
    return sorted(path for pattern in patterns for path in root.glob(pattern))


def marked_text(root=ROOT):
    marked = Catalog()
    for path in source_files(root):
        code = path.read_text("utf-8")
        if path.suffix != ".py":  # Django makes Python calls of a template's tags, but keeps its indentation.
            code = "\n".join(line.strip() for line in templatize(code).split("\n"))
        for _, text, notes, context in extract("python", io.BytesIO(code.encode()), KEYWORDS, ["Translators"]):
            marked.add(text, locations=[(str(path.relative_to(root)), None)], auto_comments=notes, context=context)
    return marked


def catalog_file(locale, root=ROOT):
    return root / "dashboard/locale" / locale / "LC_MESSAGES/django.po"


def read_catalog(locale, root=ROOT):
    if not catalog_file(locale, root).exists():
        catalog = Catalog(locale, header_comment="", project="Recibo", last_translator="Machine-made", fuzzy=False)
        catalog.mime_headers = [("Plural-Forms", f"nplurals=2; plural=({LOCALES[locale]});")]
        return catalog
    with catalog_file(locale, root).open("rb") as file:
        return read_po(file, locale, abort_invalid=True)


def write_catalog(catalog, root=ROOT):
    path = catalog_file(str(catalog.locale), root)
    path.parent.mkdir(parents=True, exist_ok=True)
    write_po(content := io.BytesIO(), catalog, width=120, ignore_obsolete=True)
    path.write_bytes(content.getvalue())


def update(root=ROOT):
    marked = marked_text(root)
    for locale in LOCALES:
        catalog = read_catalog(locale, root)
        catalog.update(marked, update_creation_date=False)
        write_catalog(catalog, root)
        to_do = sum(message.fuzzy or not all(forms(message.string)) for message in catalog if message.id)
        print(f"{catalog_file(locale, root).relative_to(root)}: {to_do} of {len(catalog)} to translate")


def forms(text):
    """The singular, and the plural if there is one."""
    return tuple(text) if isinstance(text, list | tuple) else (text,)


if __name__ == "__main__":
    update()
