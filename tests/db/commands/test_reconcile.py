import csv
import io
import json

import openpyxl
import pytest
from django.core.management import CommandError, call_command

from ingest.actions.errors import ActionError
from ingest.models.sources import Source
from tests.histories import make_source, receive
from tests.ledgers import paid


@pytest.fixture
def run(db, tmp_path, capsysbinary):
    receive(make_source(), paid(1, fee_amount=500))

    def run(text, *flags, **streams):
        (tmp_path / "ledger.csv").write_text(text, encoding="utf-8")
        try:
            call_command("reconcile", str(tmp_path / "ledger.csv"), "--source=pix", *flags, **streams)
        except SystemExit as stop:
            return stop.code, capsysbinary.readouterr().out
        return 0, capsysbinary.readouterr().out

    return run


def test_json_and_the_exit_status(run):
    assert run("external_id,amount\norder-1,100\n")[0] == 0
    status, out = run("external_id,amount\norder-1,100\nb,see note\n", "--format=json", "--basis=net")
    result = json.loads(out)
    assert [(row["external_id"], row["outcome"], row["expected"], row["actual"]) for row in result["rows"]] == [
        ("order-1", "amount_differs", "100.00", "100.05"),
        ("b", "unreadable", None, None),
    ]
    assert result["rows"][1]["remarks"] == ["Cell B3 (line 3) holds “see note”, which is not an amount."]
    assert result["totals"]["BRL"]["bridge"] == {"unreadable": "0.00", "amount_differs": "0.05"}
    assert (status, result["totals"]["BRL"]["provider"], result["file"]["total"]) == (1, "100.05", 3)


def test_text_csv_and_xlsx(run, tmp_path):
    file = "external_id,amount\norder-1,90\n"
    assert b"amount_differs" in run(file)[1]
    (row,) = csv.DictReader(io.StringIO(run(file, "--format=csv")[1].decode()))
    assert (row["external_id"], row["difference"]) == ("order-1", "10.00")
    run(file, "--format=xlsx", f"--output={tmp_path / 'out.xlsx'}")
    assert list(openpyxl.load_workbook(tmp_path / "out.xlsx")["Bridge"].values)[1:] == [
        ("BRL", "ledger", 90),
        ("BRL", "amount_differs", 10),
        ("BRL", "provider", 100),
    ]


def test_a_refusal_names_the_flag_that_cures_it(run):
    file = "Pedido;Valor\norder-1;100,000\n"
    with pytest.raises(ActionError, match=r"The header has: Pedido, Valor\. Use --id-column"):
        run(file)
    with pytest.raises(ActionError, match=r"100,000 on line 2 .* --locale"):
        run(file, "--id-column=Pedido")
    assert run(file, "--id-column=Pedido", "--locale=pt-BR")[0] == 0
    with pytest.raises(ActionError, match="ends before it begins"):
        run(file, "--from=2026-11-02", "--to=2026-11-01")


def test_save_remembers_choices_and_opens_differences(run, capsysbinary):
    def differences(form):
        call_command("differences", "--source=pix", f"--format={form}")
        return capsysbinary.readouterr().out.decode()

    file, columns = "Pedido;Pago\norder-1;100,05\n", ("--id-column=Pedido", "--amount-column=Pago")
    assert run(file, *columns)[0] == 1
    assert json.loads(differences("json")) == {"rows": []}
    assert [run(file, *columns, "--basis=net", "--save")[0], run(file, "--save")[0]] == [0, 0]
    assert run(file, "--save", "--basis=gross")[0] == 1
    (row,) = json.loads(differences("json"))["rows"]
    assert (row["external_id"], row["outcome"], row["difference"]) == ("order-1", "amount_differs", "-0.05")
    assert "order-1" in differences("text") and "order-1" in differences("csv")


def test_a_matched_row_has_the_same_json_with_and_without_a_remark(run):
    (plain,), (remarked,) = (
        json.loads(run(f"date,external_id,amount\n2026-11-03,{name},100.0490\n", "--format=json", "--basis=net")[1])[
            "rows"
        ]
        for name in ("order-1", "PIX1")
    )
    assert (plain["expected"], plain["actual"], plain["difference"]) == ("100.049", "100.05", "0.001")
    assert list(plain.items()) == list((remarked | {"hints": [], "remarks": []}).items())


@pytest.mark.parametrize(
    ("file", "flag"),
    [
        ("ID externo;Valor;D/C\norder-1;130;D\norder-1;30;Aporte\n", "--side-word=aporte=credit"),
        ("ID externo;Valor;Status\norder-1;100;Pago\norder-2;5;Glosado\n", "--status-word=Glosado=void"),
        ("ID externo;Valor;Histórico\norder-1;100;Pix\n;5;Tarifa mensal\n", "--skip-row=Tarifa mensal"),
    ],
)
def test_a_word_or_row_is_explained_once_and_remembered(run, file, flag):
    assert [run(file)[0], run(file, flag, "--save")[0], run(file, "--save")[0], run(file)[0]] == [1, 0, 0, 1]


def test_a_row_that_looks_like_a_total_can_be_counted(run):
    receive(Source.objects.get(), paid(2, external_id="Total"))
    file = "external_id,amount\norder-1,100\nTotal,100\n"
    assert [run(file)[0], run(file, "--count-row=Total")[0]] == [1, 0]


def test_a_meaning_that_does_not_exist_is_refused(run):
    with pytest.raises(CommandError, match="one of: entry, void"):
        run("", "--status-word=Glosado=debit")


def test_a_file_that_disagrees_with_its_own_total_is_warned_of_in_every_format(run):
    for form in ("text", "json", "csv"):
        errors = io.StringIO()
        status, out = run("external_id,amount\norder-1,100\nTotal,150\n", f"--format={form}", stderr=errors)
        assert status == 0 and "do not agree with the rows" in (out.decode() if form == "text" else errors.getvalue())
