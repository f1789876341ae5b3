from collections import Counter

from django.core.files.uploadedfile import SimpleUploadedFile
from django.utils import timezone

from ingest.actions.audit import Actor
from ingest.actions.reconciliation import uploads
from ingest.models.reconciliations import Reconciliation
from ingest.rules.ledger.headers import Choices
from tests.db.dashboard.routes import client_of
from tests.histories import receive
from tests.jobs import advance_reconciliations as advance
from tests.ledgers import encoded, outcomes, paid, reconcile, returned, workbook

CPF = "529.982.247-25"


def upload(client, file):
    data = {"sources": "pix", "file": SimpleUploadedFile("ledger.csv", encoded(file))}
    return client.post("/reconciliations/new/", data, follow=True)


def start(client, **choices):
    draft = Reconciliation.objects.latest("id")
    client.post(f"/reconciliations/{draft.pk}/columns/", {"start": "1", "basis": "gross", **choices})
    advance(timezone.now())
    return draft, client.get(f"/reconciliations/{draft.pk}/", follow=True)


def test_a_pasted_list_gives_each_state_and_amount(source, finance):
    receive(source, paid(1), returned(1), paid(2))
    finance.post("/reconciliations/new/", {"sources": "pix", "pasted": "order-1, nowhere"})
    done, page = start(finance)
    assert outcomes(done) == {"order-1": "returned", "nowhere": "only_in_ledger"}
    assert "Partially returned" in page.text and "R$70.00" in page.text


def test_a_file_that_cannot_be_opened_is_refused_at_once(source, finance):
    assert "not CSV, TSV, XLSX, XLS or ODS" in upload(finance, b"%PDF-1.7").text
    assert not Reconciliation.objects.exists()


def test_an_ambiguous_file_does_not_start_until_the_locale_is_chosen(source, finance):
    assert "Choose the locale" in upload(finance, "external_id;amount\na;3.000\n").text
    draft, page = start(finance)
    assert "Choose the locale" in page.text and not draft.lines.exists()
    assert start(finance, locale="es_CO")[0].lines.get().expected == 3000


def test_a_workers_refusal_leads_back_to_the_columns(source, finance):
    upload(finance, "external_id;amount\na;1\nb;3.000\n")
    uploads.start(Actor.cli(), Reconciliation.objects.get(), Choices(), (None, None))
    assert "3.000 on line 3" in start(finance)[1].text
    assert start(finance, locale="pt_BR")[0].lines.count() == 2


def test_a_sheet_can_be_chosen(source, finance):
    rows = [["external_id", "amount"], ["a", 1]]
    assert "count twice" in upload(finance, workbook(Dados=rows, Copia=rows)).text
    assert start(finance, sheets="Copia")[0].lines.get().sheet == "Copia"


def test_a_draft_can_be_discarded_and_a_result_cannot(source, finance):
    done = reconcile("a\n", source)
    upload(finance, "a\n")
    for pk in Reconciliation.objects.values_list("pk", flat=True):
        finance.post(f"/reconciliations/{pk}/discard/")
    assert list(Reconciliation.objects.all()) == [done]


def test_a_ledgers_text_is_masked_and_escaped_and_support_sees_none_of_it(source, finance):
    file = f"external_id;name;amount\n<b>a</b>;{CPF};1\nb;x;<b>{CPF}\n;Emitido por {CPF} <b>;\n"
    pages = [upload(finance, file).text]
    done, _ = start(finance)
    paths = ["/reconciliations/", f"/reconciliations/{done.pk}/"]
    paths += [f"/reconciliations/lines/{line.pk}/" for line in done.lines.all()]
    pages += [finance.get(path).text for path in paths]
    assert not [page for page in pages if CPF in page or "<b>" in page]
    export = f"/reconciliations/{done.pk}/export/"
    assert CPF.encode() not in finance.get(export).getvalue()
    support = client_of("support")
    assert {support.get(path).status_code for path in [*paths, export]} == {403}


def test_changes_since_are_shown_and_reconciling_again_takes_them_in(source, finance):
    receive(source, paid(1))
    upload(finance, "external_id,amount\norder-1,100\n")
    done, page = start(finance)
    assert "Everything matches" in page.text
    receive(source, returned(1))
    assert "Partially returned" in finance.get(f"/reconciliations/{done.pk}/changes/").text
    assert "Waiting for a worker" in finance.post(f"/reconciliations/{done.pk}/repeat/", follow=True).text
    advance(timezone.now())
    assert [outcomes(one)["order-1"] for one in Reconciliation.objects.order_by("id")] == ["matched", "returned"]


def test_the_unexplained_leave_out_differences_with_a_note_that_still_holds(source, finance):
    def unexplained(done):
        page = finance.get(f"/reconciliations/{done.pk}/", {"outcome": "unexplained"})
        return [line.external_id for line in page.context["page"].rows]

    receive(source, paid(1), paid(2), paid(3, external_id=None))
    file = "external_id,amount\norder-1,100\norder-2,90\nnowhere,5\n,7\n"
    first = reconcile(file, source)
    assert Counter(unexplained(first)) == {"order-2": 1, "nowhere": 1, None: 2}
    for line in first.lines.exclude(external_id="nowhere"):
        finance.post(f"/reconciliations/lines/{line.pk}/", {"text": "Known"})
    assert unexplained(first) == unexplained(reconcile(file, source)) == ["nowhere"]
    assert sorted(unexplained(reconcile(file.replace("90", "80"), source))) == ["nowhere", "order-2"]
    exported = finance.get(f"/reconciliations/{first.pk}/export/?outcome=unexplained&format=csv").getvalue()
    assert b"nowhere" in exported and b"order-" not in exported
