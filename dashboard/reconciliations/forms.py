import re
from datetime import date
from typing import Any

from django import forms
from django.utils.translation import gettext_lazy as _

from dashboard.common.periods import PeriodForm
from dashboard.reconciliations.text import reading
from ingest.models.reconciliations import Reconciliation
from ingest.models.sources import Source
from ingest.rules.ledger.cells import column_letter
from ingest.rules.ledger.files import open_sheets
from ingest.rules.ledger.headers import HEADER_SEARCH_ROWS, NO_COLUMN, Choices, Role
from ingest.rules.ledger.limits import MAX_BYTES
from ingest.rules.ledger.preview import Preview
from ingest.rules.ledger.words import MEANINGS, Meaning, Topic, Word
from ingest.rules.masking import mask_text

LONGEST_PASTE = 2_000_000  # Within what Django takes for a form's text.
WORD_KEY = re.compile(rf"({'|'.join(Topic)})-[0-9a-f]{{12}}")


class UploadForm(forms.Form):
    sources = forms.ModelMultipleChoiceField(
        Source.objects.order_by("name"),
        label=_("Sources"),
        to_field_name="name",
        widget=forms.CheckboxSelectMultiple({"data-one-needed": _("Choose at least one source.")}),
    )
    file = forms.FileField(
        label=_("Ledger file"),
        required=False,
        help_text=_("CSV, TSV, XLSX, XLS, ODS or OFX, as your ERP or bank exports it. Up to 100 MB and 500,000 rows."),
    )
    pasted = forms.CharField(
        label=_("Or paste"),
        required=False,
        strip=False,
        max_length=LONGEST_PASTE,
        widget=forms.Textarea({"rows": 5, "class": "mono", "spellcheck": "false"}),
        help_text=_(
            "A list of external ids, to get the state and amounts of each; or cells copied from a spreadsheet."
        ),
    )

    def clean(self) -> None:
        if not self.errors and bool(self.cleaned_data["file"]) == bool(self.cleaned_data["pasted"].strip()):
            raise forms.ValidationError(_("Choose a file or paste a list, but not both."))

    def ledger(self) -> tuple[str, bytes]:
        """Its name and its bytes."""
        if file := self.cleaned_data["file"]:
            return file.name, file.read(MAX_BYTES + 1)
        text = self.cleaned_data["pasted"]
        if len(text.strip().splitlines()) == 1:
            text = "\n".join(re.split(r"[\s,;]+", text.strip()))
        return str(_("Pasted list")), text.encode()


class MappingForm(PeriodForm):
    """Every choice may be left empty, and is then worked out from the file."""

    sheets = forms.MultipleChoiceField(
        label=_("Sheets"),
        required=False,
        widget=forms.CheckboxSelectMultiple,
        help_text=_("With none ticked, every visible sheet that has the columns is read."),
    )
    header_line = forms.IntegerField(
        label=_("Header line"),
        required=False,
        min_value=0,
        max_value=HEADER_SEARCH_ROWS,
        help_text=_("0 if the file has no header."),
    )
    locale = forms.ChoiceField(
        label=_("Locale of numbers"),
        required=False,
        choices=[
            ("", _("From the file")),
            ("pt_BR", _("Brazil: 1.234,56")),
            ("es_CO", _("Colombia: 1.234,56")),
            ("en_US", _("United States: 1,234.56")),
        ],
    )
    currency = forms.ChoiceField(
        label=_("Currency of rows that name none"),
        required=False,
        choices=[("", _("That of their payments")), ("BRL", "BRL"), ("COP", "COP"), ("USD", "USD")],
    )
    basis = forms.ChoiceField(
        label=_("The file's amounts are"), choices=[("gross", _("Before fees")), ("net", _("After fees"))]
    )
    money_in = forms.ChoiceField(
        label=_("Money in is"),
        required=False,
        choices=[
            ("", _("As most rows have it")),
            ("credit", _("A credit or a plus, as at a bank")),
            ("debit", _("A debit or a minus, as in a ledger")),
            ("ignore", _("Either: do not check directions")),
        ],
    )
    all_time = forms.BooleanField(label=_("No period: compare the file's ids over all time"), required=False)
    suggested = forms.CharField(required=False, widget=forms.HiddenInput)  # The period last offered, to tell an edit.
    has_new_period = False

    def __init__(self, reconciliation: Reconciliation, data: Any = None) -> None:
        """With no data, it holds the choices that the reconciliation has so far."""
        choices = reconciliation.choices
        stored = reconciliation.mapping | {f"{role}_column": name for role, name in choices.columns.items()}
        stored |= {"basis": "net" if choices.net else "gross"}
        stored |= {"since": reconciliation.since, "until": reconciliation.until}
        super().__init__(data.copy() if data else stored)
        self.remembered = choices.meanings
        self.opened = open_sheets(bytes(reconciliation.file.data))
        self["sheets"].field.choices = [(sheet.name, mask_text(sheet.name)) for sheet in self.opened]  # type: ignore[attr-defined]
        for role in Role:
            self.fields[f"{role}_column"] = forms.CharField(
                label=reading.ROLES[role], required=False, max_length=500, widget=forms.Select
            )

    @property
    def choices(self) -> Choices:
        given = self.cleaned_data
        return Choices(
            columns={role.value: given[f"{role}_column"] for role in Role if given.get(f"{role}_column")},
            header_line=given.get("header_line"),
            sheets=given.get("sheets", []),
            locale=given.get("locale", ""),
            currency=given.get("currency", ""),
            net=given.get("basis") == "net",
            money_in=given.get("money_in", ""),
            meanings=self._meanings(),
        )

    def _meanings(self) -> dict[str, str]:
        """What each word means. Remembered meanings are kept, even for words that this file lacks."""
        given = {key: self.data[key] for key in self.data if WORD_KEY.fullmatch(key)}
        if WORD_KEY.fullmatch(key := self.data.get("skip", "")):  # The button beside a row.
            given[key] = Meaning.SKIP.value
        meanings = {**self.remembered, **given}
        return {key: meaning for key, meaning in meanings.items() if meaning in MEANINGS[Topic(key.partition("-")[0])]}

    @property
    def period(self) -> tuple[date | None, date | None]:
        return (None, None) if self.cleaned_data.get("all_time") else super().period

    def require_period(self) -> None:
        """If the form showed the period's fields, they must be filled in or "No period" ticked."""
        is_empty = "since" in self.data and not self.data["since"] and not self.data.get("until")
        if is_empty and not self.cleaned_data.get("all_time"):
            self.add_error("since", _("Give the period, or tick “No period”."))

    def suggest(self, period: tuple[date, date] | None) -> None:
        """Fill the period in, unless a person has changed it."""
        days = [str(day) for day in period or ("", "")]
        shown = "".join(str(self.data.get(name) or "") for name in ("since", "until"))
        if shown == self.data.get("suggested", "") and shown != "".join(days):
            for name, value in zip(("since", "until", "suggested"), (*days, "".join(days)), strict=True):
                self.data[name] = value  # type: ignore[index]
            self.has_new_period = True

    def question(self, word: Word) -> forms.BoundField:
        if word.usual:
            usual = _("Suggested: %(meaning)s") % {"meaning": reading.MEANINGS[word.usual]}
        else:
            usual = str(_("Choose…") if word.is_asked else _("Automatic"))
        meanings = [(meaning.value, reading.MEANINGS[meaning]) for meaning in MEANINGS[word.topic]]
        self.fields[word.key] = forms.ChoiceField(required=False, choices=[("", usual), *meanings])
        self.data[word.key] = word.chosen or ""  # type: ignore[index]
        return self[word.key]

    def unshown_meanings(self) -> list[tuple[str, str]]:
        """What was chosen or withdrawn on this page for words that it no longer lists, to be posted again."""
        meanings = self._meanings()
        keys = sorted({*meanings, *self.remembered} - self.fields.keys())
        return [(key, meanings.get(key, "")) for key in keys if meanings.get(key) != self.remembered.get(key)]

    def offer(self, preview: Preview) -> None:
        """Fill the lists of columns, which depend on the sheet and the header line that are chosen."""
        layout = preview.layout
        titles = [f"{column_letter(index)} · {mask_text(name)}".strip(" ·") for index, name in enumerate(layout.names)]
        columns = [(layout.label(index), title) for index, title in enumerate(titles)]
        for role in Role:
            if role in self.choices.columns or not layout.columns:
                suggested = str(_("Automatic"))
            elif role in layout.columns:
                suggested = _("Suggested: %(column)s") % {"column": titles[layout.columns[role]]}
            else:
                suggested = str(_("Suggested: none"))
            self.fields[f"{role}_column"].widget.choices = [("", suggested), *columns, (NO_COLUMN, _("None"))]
        self.fields["header_line"].widget.attrs["placeholder"] = layout.line

    def columns(self) -> list[forms.BoundField]:
        return [self[f"{role}_column"] for role in Role]
