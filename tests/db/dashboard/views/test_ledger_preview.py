"""The page between an upload and its result."""

from datetime import date

from bs4 import BeautifulSoup
from django.core.files.uploadedfile import SimpleUploadedFile
from django.utils import timezone

from ingest.models.reconciliations import Reconciliation
from tests.histories import make_source, receive
from tests.jobs import advance_reconciliations as advance
from tests.ledgers import outcomes, paid, reconcile, returned

APRIL = "Data;ID externo;Valor\n02/04/2026;a1;1,00\n28/04/2026;a2;2,00\n"


class Page:
    """Posts the form as a browser would: all its fields, with some changed."""

    def __init__(self, client, file, source="pix"):
        data = {"sources": source, "file": SimpleUploadedFile("ledger.csv", file.encode())}
        self.client, self.response = client, client.post("/reconciliations/new/", data, follow=True)
        self.draft = Reconciliation.objects.latest("id")

    @property
    def html(self):
        return BeautifulSoup(self.response.text, "html.parser").main

    @property
    def fields(self):
        inputs = self.html.select("input[name]:not([type=checkbox]), input[checked]")
        selected = {select["name"]: select.select_one("[selected]") for select in self.html.select("select")}
        return {name: option["value"] for name, option in selected.items() if option} | {
            field["name"]: field.get("value", "") for field in inputs
        }

    def key(self, text):
        (label,) = [label for label in self.html.select("#words label") if text in label.text]
        return self.html.find(id=label["for"])["name"]

    def post(self, **changes):
        self.response = self.client.post(f"/reconciliations/{self.draft.pk}/columns/", self.fields | changes)
        return self

    def start(self, **changes):
        self.post(start="1", **changes)
        advance(timezone.now())
        self.draft.refresh_from_db()
        return self.draft


def test_the_whole_month_is_offered_and_follows_the_columns_until_it_is_edited(source, finance):
    page = Page(finance, APRIL)
    assert (page.fields["since"], page.fields["until"]) == ("2026-04-01", "2026-04-30")
    assert page.post(date_column="-").fields["since"] == ""
    assert page.post(date_column="").fields["since"] == "2026-04-01"
    assert page.post(since="2026-04-02", date_column="-").fields["since"] == "2026-04-02"
    done = page.start()
    assert (done.stage, done.since, done.until) == ("finished", date(2026, 4, 2), date(2026, 4, 30))


def test_a_doubtful_or_bad_period_must_be_settled_first(source, finance):
    page = Page(finance, APRIL.replace("28/04/2026", "28/04/2042"))
    assert "(line 3)" in page.html.select_one("#period-note [role=alert]").text
    assert page.start().stage == "draft" and "Give the period" in page.html.select_one(".card").text
    assert page.start(since="2026-05-01", until="2026-04-01").stage == "draft"
    assert "ends before it begins" in page.html.select_one(".card").text
    done = page.start(all_time="on")
    assert (done.stage, done.since, done.until) == ("finished", None, None)


def test_words_skipped_rows_and_the_side_are_remembered_through_a_month_that_lacks_them(source, finance):
    header = "Data;Histórico;ID externo;Valor;Tipo\n02/04/2026;Pix;a1;5,00;Receita\n"
    odd = "03/04/2026;Pix;a2;2,00;Aporte\n04/04/2026;Tarifa 04/2026;;1,00;Despesa\n"
    page = Page(finance, header + odd)
    assert "Unreadable: 2" in page.html.text
    page.post(**{page.key("Aporte"): "credit"}, money_in="debit")
    page.post(skip=page.html.select("#read button")[-1]["value"])
    assert "Read: 2. Unreadable: 0" in page.html.text
    assert page.start().choices.money_in == "debit"
    Page(finance, header).start()

    page = Page(finance, header + "02/04/2026;Pix;a3;1,00;Receita\n" + odd.replace("Tarifa 04", "Tarifa 06"))
    assert "Read: 3. Unreadable: 0" in page.html.text and page.fields["money_in"] == "debit"
    page.post(**{page.key("Tarifa"): ""}).post()
    assert page.start().reading["unreadable"] == 1


def test_choices_do_not_cross_to_another_currency(source, finance):
    make_source("mono", "mono"), make_source("other")
    Page(finance, APRIL).start(currency="BRL", locale="pt_BR")
    assert [Page(finance, APRIL, name).draft.choices.currency for name in ("mono", "other")] == ["", "BRL"]


def test_a_reversal_with_no_side_matches_last_months_payout_coming_back(source):
    receive(source, paid(1), returned(1), paid(2, on="2026-12-02T15:00"))
    file = "ID externo;Valor;Tipo\norder-1;30;Estorno\norder-2;100;Despesa\n"
    done = reconcile(file, source, period=(date(2026, 12, 1), date(2026, 12, 31)), money_in="credit")
    assert outcomes(done) == {"order-1": "matched", "order-2": "matched"}


def test_released_choices_and_results_still_open(source, finance):
    done = Page(finance, APRIL).start()
    done.mapping = {
        "columns": {"id": "B"},
        "header_line": None,
        "sheets": [],
        "locale": "",
        "currency": "",
        "net": True,
    }
    del done.reading["checks"], done.reading["words"]
    done.save()
    assert "No total, count or balance was checked" in finance.get(f"/reconciliations/{done.pk}/").text
    assert Page(finance, APRIL).start().choices.net


def test_a_total_that_disagrees_is_said_before_and_after(source, finance):
    page = Page(finance, APRIL + ";Total;4,00\n")
    sentence = "The total on line 4 is 4.00, but the rows add up to 3.00."
    assert sentence in page.html.text
    assert sentence in finance.get(f"/reconciliations/{page.start().pk}/").text
