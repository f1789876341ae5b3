"""What every benchmark needs: a new installation, data for it, a clock and a memory gauge."""

import json
import os
import sys
import threading
import time
import uuid
from contextlib import contextmanager, suppress
from datetime import timedelta
from pathlib import Path
from random import Random

import psutil
from django.core.management import call_command
from django.db import connection
from django.utils import timezone

from ingest.actions import inbox, sources
from ingest.actions.audit import Actor
from ingest.models.deliveries import Unread
from ingest.models.runs import UNFINISHED, Run
from ingest.models.workers import Worker
from recibo.embedded.servers import PostgreSQL, Redis, database_url
from tests.harness import wire
from tests.harness.environment import DATABASE, FOLDER, open_folder
from tests.harness.installation import Installation
from tests.harness.servers import running

NAMES = ["Ana", "João", "Conceição", "Luís", "Maria", "Paulo", "Renata", "Tiago", "Vera", "Caio"]
SURNAMES = ["Silva", "Souza", "Araújo", "Lima", "Pereira", "Gomes", "Ribeiro", "Barbosa", "Rocha", "Dias"]
HISTORIES = {
    ("pix.payout.processing", "pix.payout.confirmed"): 45,
    ("pix.charge.created", "pix.charge.paid"): 40,
    ("pix.charge.created", "pix.charge.expired"): 6,
    ("pix.payout.queued", "pix.payout.processing", "pix.payout.held", "pix.payout.confirmed"): 3,
    ("pix.payout.processing", "pix.payout.failed"): 4,
    ("pix.payout.processing", "pix.payout.confirmed", "pix.payout.returned"): 2,
}

HANDLER = """
import time
from ingest.handlers import handler

@handler("*", name="benchmark")
def benchmark(event):
    {}
"""
ON_CHANGE = HANDLER.replace("import handler", "import on_change").replace("@handler", "@on_change")


@contextmanager
def fresh():
    """An installation with one Minha Konta source, `pix`, and nothing started. The ORM sees its database."""
    with open_folder(FOLDER), running(PostgreSQL(FOLDER)) as postgresql, running(Redis(FOLDER)) as redis:
        postgresql.create_database(DATABASE)
        installation = Installation(FOLDER, dict(os.environ), redis, postgresql)
        try:
            call_command("migrate", verbosity=0)
            installation.source = sources.add_source(Actor.cli(), "pix", "minhakonta", wire.SECRET)
            yield installation
        except BaseException:
            print(installation.log[-5000:])
            raise
        finally:
            installation.stop()
            connection.close()


def bodies(count, seed=1):
    """Bodies of 1 KB, in histories of about 2.1 events a payment, with ids as scattered as real ones."""
    dice = Random(seed)
    while True:
        [types] = dice.choices(list(HISTORIES), list(HISTORIES.values()))
        unique = f"{dice.getrandbits(128):032x}"
        payment = {
            "account_id": 20417,
            "external_id": f"order-{unique[20:]}",
            "amount": dice.randrange(100, 500_000) * 100,
            "fee_amount": 350,
        }
        pix = {
            "transaction_id": f"PIX{unique}",
            "end_to_end_id": f"E04838403202611031200{unique[:11]}",
            "counterparty_name": f"{dice.choice(NAMES)} {dice.choice(SURNAMES)}",
            "recipient_document": f"{dice.randrange(10**10, 10**11)}",
        }
        for type in types:
            body = {"event_type": type, "status": type.rpartition(".")[2], **payment}
            if type.startswith("pix.charge."):
                body["tx_id"] = unique
            if type not in ("pix.charge.created", "pix.charge.expired"):
                body |= pix
            body["description"] = dice.randbytes((1005 - len(json.dumps(body))) // 2).hex()
            yield json.dumps(body).encode()
            if not (count := count - 1):
                return


def fill(source, count, seed=1, days=0, ago=0):
    """Append unread deliveries as the endpoint would, spread evenly over `days` that ended `ago` days ago."""
    start, gap = timezone.now() - timedelta(days=days + ago), timedelta(days=days) / count
    secret, dice = source.secrets.get().id, Random(f"ids {seed}")
    with connection.cursor() as cursor:
        [(last,)] = cursor.execute("SELECT coalesce(max(id), 0) FROM ingest_delivery").fetchall()
        with cursor.copy(
            "COPY ingest_delivery (source_id, received_at, headers, body, verdict, secret_id) FROM STDIN"
        ) as copy:
            for number, body in enumerate(bodies(count, seed)):
                headers = wire.signed_headers("minhakonta", body, event_id=str(uuid.UUID(int=dice.getrandbits(128))))
                lowered = json.dumps({name.lower(): value for name, value in headers.items()})
                copy.write_row((source.id, start + gap * number, lowered, body, "verified", secret))
    sql(
        "INSERT INTO ingest_unread (delivery_id, source_id) SELECT id, source_id FROM ingest_delivery WHERE id > %s",
        last,
    )


def read_all():
    while inbox.read_unread(timezone.now()):
        pass


def drained():
    return not Unread.objects.exists() and not Run.objects.filter(UNFINISHED).exists()


def sql(statement, *parameters):
    with connection.cursor() as cursor:
        cursor.execute(statement, parameters or None)
        return cursor.fetchall() if cursor.description else None


def seconds_until(condition, limit=3600):
    started = time.perf_counter()
    while not condition():
        assert time.perf_counter() - started < limit
        time.sleep(0.1)
    return time.perf_counter() - started


def percentile(values, share):
    return sorted(values)[round(share * (len(values) - 1))]


class PeakMemory:
    """Within the block, samples the memory of a child and its descendants, with pages that they share counted once."""

    def __init__(self, child):
        self.child, self.megabytes, self.done = child, 0, threading.Event()
        self.thread = threading.Thread(target=self.sample)

    def sample(self):
        while not self.done.wait(0.2):
            with suppress(psutil.NoSuchProcess):
                total = sum(process.memory_full_info().pss for process in self.child.family())
                self.megabytes = max(self.megabytes, round(total / 2**20))

    def __enter__(self):
        self.thread.start()
        return self

    def __exit__(self, *error):
        self.done.set()
        self.thread.join()


def start_idle_workers(installation, count=1):
    for _ in range(count):
        installation.start_worker()

    def started():
        return sum(bool(w.queues) and all(queue["state"] == "idle" for queue in w.queues) for w in Worker.objects.all())

    seconds_until(lambda: started() == count, limit=120)


def baselines(installation):
    """The baselines' program, with a database of its own beside Recibo's."""
    installation.postgresql.create_database("baselines")
    env = installation.env | {"DATABASE_URL": database_url(FOLDER, "baselines")}
    theirs = Installation(FOLDER, env, program=[sys.executable, "-m", "tests.benchmarks.baselines"])
    theirs.env["PYTHONPATH"] = str(Path(__file__).parents[2])
    theirs.children = installation.children  # So that they are stopped together.
    theirs.cli("prepare")
    return theirs
