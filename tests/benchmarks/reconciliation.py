"""`recibo reconcile` on 20,000 and on 200,000 rows, as CSV and as XLSX, against as many payments."""

import csv
import json
import re
import subprocess
import time
from datetime import date
from hashlib import sha256
from pathlib import Path
from uuid import uuid4

import xlsxwriter

from ingest.models import bulk
from ingest.models.changes import Change
from ingest.models.payments import Payment
from tests.benchmarks.bench import fresh, sql
from tests.harness.environment import FOLDER
from tests.histories import receive
from tests.ledgers import paid

HEADER = ["Data", "ID Externo", "Favorecido", "Histórico", "Centro de custo", "Valor (R$)"]


def external_id(number):
    return f"order-{sha256(str(number).encode()).hexdigest()[:16]}"


def add_payments(source, numbers):
    """Copies of one real payout of R$ 100, and of its change, under scattered ids."""
    payment = Payment.objects.filter(source=source).earliest("id")
    columns = {field.column: getattr(payment, field.attname) for field in Payment._meta.concrete_fields}
    (change,) = payment.changes.values()
    del change["id"]
    for start in range(0, len(numbers), 2000):
        batch = numbers[start : start + 2000]
        ids = bulk.next_ids(Payment, len(batch))
        bulk.insert(
            Payment, [columns | {"id": i, "external_id": external_id(n)} for i, n in zip(ids, batch, strict=True)]
        )
        own = [
            {"payment_id": i, "external_id": external_id(n), "key": uuid4()} for i, n in zip(ids, batch, strict=True)
        ]
        bulk.insert(Change, [change | one for one in own])
    sql("ANALYZE")


def rows(count):
    """Of every hundred, one has another amount, and one names no payment and so leaves one only at the provider."""
    for n in range(count):
        named = external_id(-n - 1 if n % 100 == 99 else n)
        yield (
            date(2026, 11, 3),
            named,
            f"Padaria São João {n}",
            f"Pagamento da nota {n}",
            "Lojas",
            -100 - (n % 100 == 98),
        )


def write_csv(path, count):
    with path.open("w", encoding="cp1252", newline="") as file:
        writer = csv.writer(file, delimiter=";")
        writer.writerow(HEADER)
        writer.writerows([f"{day:%d/%m/%Y}", *texts, f"-R$ {-amount},00"] for day, *texts, amount in rows(count))


def write_xlsx(path, count):
    with xlsxwriter.Workbook(path, {"constant_memory": True, "default_date_format": "dd/mm/yyyy"}) as book:
        sheet = book.add_worksheet()
        sheet.write_row(0, 0, HEADER)
        for line, row in enumerate(rows(count), 1):
            sheet.write_row(line, 0, row)


def run(installation, path, count):
    """The whole command, from its start to the last byte of its JSON."""
    output = path.with_suffix(".json")
    command = [*installation.program, "reconcile", path, "--source=pix", "--format=json", f"--output={output}"]
    started = time.perf_counter()
    process = subprocess.Popen(command, env=installation.env)
    kilobytes = 0
    while process.poll() is None:  # The kernel's own high-water mark, so no peak falls between two samples.
        marks = re.findall(r"VmHWM:\s*(\d+)", Path(f"/proc/{process.pid}/status").read_text())
        kilobytes = max([kilobytes, *map(int, marks)])
        time.sleep(0.02)
    seconds = time.perf_counter() - started
    assert process.returncode == 1
    with output.open() as lines:
        (summary,) = [json.loads("{" + line.removeprefix("],")) for line in lines if line.startswith("]")]
    assert summary["totals"]["BRL"]["outcomes"]["matched"]["count"] == count - 2 * (count // 100)
    return {"rows": count, "seconds": round(seconds, 2), "peak_mb": round(kilobytes / 1024)}


def measure(scale=1):
    small = max(1, round(200 * scale)) * 100
    figures = {"csv": {}, "xlsx": {}}
    with fresh() as installation:
        receive(installation.source, paid())
        for size, numbers in {"small": range(small), "large": range(small, small * 10)}.items():
            add_payments(installation.source, numbers)
            for kind, write in {"csv": write_csv, "xlsx": write_xlsx}.items():
                write(path := FOLDER / f"ledger.{kind}", numbers.stop)
                figures[kind][size] = run(installation, path, numbers.stop)
    for own in figures.values():
        own["time_ratio"] = round(own["large"]["seconds"] / own["small"]["seconds"], 1)
    return figures
