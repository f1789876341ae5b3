"""The command lines of docs/, followed. Examples that need a worker are in worker/."""

import json
import re

import openpyxl
from django.contrib.auth import authenticate

from ingest.actions.backups import read_manifest
from ingest.models.deliveries import Delivery
from tests.harness import wire
from tests.histories import make_source, pix, receive
from tests.ledgers import paid, workbook
from tests.manual import ROOT, examples, follow


def prose(path):
    return re.sub(r"^```.*?^```", "", path.read_text(), flags=re.DOTALL | re.MULTILINE)


def test_a_source_is_added_and_its_quarantine_recovered(installation):
    add, recover = examples("docs/receiving.md", "sh")
    installation.file("secret.txt", "the wrong secret\n")
    follow(installation, add)
    installation.start_web()
    assert installation.send("pix-main", pix("pix.charge.paid", 1)) == 401
    assert installation.send("pix-main", pix("pix.charge.paid", 2), age=1200) == 401
    installation.file("new.txt", wire.SECRET)
    follow(installation, re.search(r"`(recibo source add-secret .*?)`", prose(ROOT / "docs/receiving.md"))[1])
    follow(installation, recover)
    assert list(Delivery.objects.values_list("verdict", flat=True)) == ["verified"] * 2


def test_the_api_is_asked_with_curl(installation):
    receive(make_source(), paid(76), paid(77))
    installation.start_web()
    [payment] = json.loads(follow(installation, *examples("docs/api.md", "sh")))["results"]
    listed = re.search(r"^\| `payments` \| (.*?) \|", prose(ROOT / "docs/api.md"), re.MULTILINE)[1]
    assert (payment["external_id"], set(payment)) == ("order-77", set(listed.split(", ")))


def test_a_month_is_reconciled(installation):
    receive(make_source(), paid(1))
    (installation.folder / "novembro.xlsx").write_bytes(workbook(Plan1=[["ID externo", "Valor"], ["order-1", 100]]))
    reconcile, differences, _upload = examples("docs/finance.md", "sh")
    follow(installation, reconcile)
    assert "order-1" not in json.dumps(json.loads(follow(installation, differences)))
    result = openpyxl.load_workbook(installation.folder / "result.xlsx")
    assert any("order-1" in row for sheet in result for row in sheet.values)


def test_a_user_is_added_and_backed_up(installation):
    installation.file("FILE", "a long password\n")
    for name in ("mono", "pix", "pix-2"):
        make_source(name)
    limited, owned, plain = examples("docs/security.md", "sh")
    follow(installation, limited + owned)
    follow(installation, plain.replace("NAME", "other"))
    for name in ("NAME", "other"):
        assert authenticate(username=name, password="a long password").role == "support"
    follow(installation, examples("docs/backups.md", "sh")[0])
    assert read_manifest(installation.folder / "recibo.zip").rows["ingest_user"] == 2


def test_histories_are_simulated(installation):
    installation.add_source("demo-minhakonta")
    installation.env |= {"RECIBO_DEMO": "1", "RECIBO_URL": installation.url}
    installation.start_web()
    follow(installation, examples("docs/operators.md", "sh")[1].replace("--count 500", "--count 5"))
    assert Delivery.objects.filter(verdict="verified").count() >= 5
