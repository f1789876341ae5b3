from collections import Counter

from django.core.files.uploadedfile import SimpleUploadedFile
from django.utils import timezone

from ingest.actions.audit import Actor
from ingest.actions.reconciliation import uploads
from ingest.models.reconciliations import Reconciliation
from ingest.rules.ledger.headers import Choices
from tests.db.dashboard.routes import client_of, token_client_of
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


def test_a_result_that_may_be_incomplete_never_says_that_everything_matches(source, finance):
    receive(source, paid(1), paid(2, "2026-11-30T15:00"))
    done = reconcile("date,external_id,amount\n2010-11-03,order-1,0\n2026-11-03,order-1,100\n", source)
    page = finance.get(f"/reconciliations/{done.pk}/").text
    assert "Everything matches" not in page and "1 payment in the rest of those months" in page
    assert "span 5,845 days" in page


def test_a_pasted_list_shows_no_difference_and_an_export_is_sorted_and_in_the_readers_language(source, finance):
    receive(source, paid(1), paid(2, amount=50_000))
    done = reconcile("order-1\norder-2\nnone\n", source)
    assert [line.difference for line in done.lines.all()] == [None] * 3
    export = f"/reconciliations/{done.pk}/export/?format=csv&readable=1&sort=actual"
    text = finance.get(export, headers={"Accept-Language": "pt-BR"}).getvalue().decode("utf-8-sig")
    assert [line.split(";")[:2] for line in text.splitlines()] == [
        ["ID externo", "Resultado"],
        ["order-2", "Conciliado"],
        ["order-1", "Conciliado"],
        ["none", "Só no razão"],
    ]


def test_any_payment_can_be_named_and_a_stale_note_keeps_its_text(source, finance):
    (event,) = receive(source, paid(1, "2026-09-03T15:00"))
    line = reconcile("date,external_id,amount\n2026-11-03,NF 1,7\n", source).lines.get()
    path = f"/reconciliations/lines/{line.pk}/"
    for typed in ("order-1", "PIX1", f"#{event.payment_id}"):
        assert [payment for payment, _ in finance.get(path, {"find": typed}).context["candidates"]] == [event.payment]
    assert "No payment of these sources" in finance.get(path, {"find": "order-2"}).text
    finance.post(path, {"text": f"First {CPF}"})
    assert CPF not in client_of("admin").get(path).text
    stale = finance.post(path, {"text": "Second thoughts"}).text
    assert "has explained this meanwhile" in stale and "Second thoughts" in stale and "First" in stale


def test_the_list_of_differences_is_assigned_and_explained_by_ticking(source, finance):
    def listed(**query):
        page = finance.get("/differences/", query)
        assert page.context["total"] == len(page.context["page"].rows)
        return {one.line.external_id: one.pk for one in page.context["page"].rows}

    reconcile("external_id,amount\na,1\nb,2\nc,3\n", source, save=True)
    ids = listed()
    finance.post("/differences/assign/", {"difference": [ids["a"], ids["b"]], "owner": "finance"})
    for text in ("In cash", "From a stale page"):
        finance.post("/differences/explain/", {"difference": [ids["a"]], "text": text})
    assert [list(found) for found in (listed(), listed(owner="finance"), listed(owner="null"))] == [
        ["b", "c"],
        ["b"],
        ["c"],
    ]
    explained = finance.get("/differences/", {"standing": "explained"}).text
    assert "In cash" in explained and "stale" not in explained
    assert finance.get("/differences/export/?owner=finance").getvalue().count(b"only_in_ledger") == 1


def test_a_program_uploads_with_the_remembered_choices(source):
    def post(client, text, **fields):
        file = SimpleUploadedFile("erp.csv", text.encode())
        return client.post("/api/v1/reconciliations", {"source": "pix", "file": file, **fields})

    receive(source, paid(1))
    api, file = token_client_of("finance"), "Pedido;Pago\norder-1;90\n"
    assert post(token_client_of("operator"), file).status_code == 403
    for wrong in ({"from": "2026-11-01"}, {"source": "no\0ne"}, {"since": "2026-11-02", "until": "2026-11-01"}):
        assert post(api, file, **wrong).status_code == 400
    assert post(api, "%PDF-1.7").status_code == 400 and not Reconciliation.objects.exists()
    refused = post(api, file)
    advance(timezone.now())
    assert "Choose the column" in api.get(refused["Location"]).json()["refusal"]

    reconcile(file, source, save=True, columns={"id": "Pedido", "amount": "Pago"})
    accepted = post(api, file, since="2026-11-01", until="2026-11-30")
    assert (accepted.status_code, accepted.json()["status"]) == (202, "queued")
    advance(timezone.now())
    result = api.get(accepted["Location"]).json()
    assert (result["sources"], result["differences"], result["result"]["totals"]["BRL"]["moved"]) == (
        ["pix"],
        1,
        "-100.00",
    )


def test_a_wrong_total_or_mixed_signs_keep_every_page_from_saying_that_all_matched(source, finance):
    receive(source, paid(1), paid(2))
    for rows, warning in [("100\nTotal,250", "do not agree with the rows"), ("-100", "have opposite signs")]:
        done = reconcile(f"external_id,amount\norder-1,100\norder-2,{rows}\n", source)
        page = finance.get(f"/reconciliations/{done.pk}/").text
        assert not done.differences and warning in page and "Everything matches" not in page
    assert "All matched" not in finance.get("/reconciliations/").text.partition("<tbody")[2]
