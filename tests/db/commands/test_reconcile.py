import csv
import io
import json

import openpyxl
import pytest
from django.core.management import call_command

from ingest.actions.errors import ActionError
from tests.histories import make_source, receive
from tests.ledgers import paid


@pytest.fixture
def run(db, tmp_path, capsysbinary):
    receive(make_source(), paid(1, fee_amount=500))

    def run(text, *flags):
        (tmp_path / "ledger.csv").write_text(text, encoding="utf-8")
        try:
            call_command("reconcile", str(tmp_path / "ledger.csv"), "--source=pix", *flags)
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
