"""What a handler is given, and what becomes of each way that it can end."""

import pytest
from django.utils import timezone

from ingest.models.deliveries import Unread
from ingest.models.events import Event
from ingest.models.runs import Handler, Run
from ingest.models.sources import Source
from tests.harness.environment import TIME_SCALE
from tests.harness.waiting import wait_for
from tests.histories import pix, receive
from tests.system.worker.conftest import is_dead, outcomes


def test_a_handler_is_given_the_event_its_keys_and_the_payment_as_it_is_now(shop):
    shop.send(
        pix("pix.payout.queued"), pix("pix.payout.confirmed", fee_amount=350, rate=0.1), {"event_type": "pix.new"}
    )
    shop.send(b"not JSON", pix("pix.charge.paid", 2))
    shop.start("""
        @handler("pix.payout.*", "pix.new")
        def look(event):
            note(event, event=vars(event) | {"payment": event.payment and vars(event.payment)}, data=repr(event.data))
    """)
    shop.await_runs(3, handler__name="look")
    queued, confirmed, unknown = sorted(shop.calls(), key=lambda call: call["id"])
    stored = Event.objects.get(type="pix.payout.confirmed")
    assert "'rate': Decimal('0.1')" in confirmed["data"]
    assert confirmed["event"].pop("data")["amount"] == 1_000_000
    assert confirmed["event"] == {
        "id": stored.pk,
        "type": "pix.payout.confirmed",
        "source": "pix",
        "external_id": "order-1",
        "superseded": False,
        "idempotency_key": stored.idempotency_key("look"),
        "movement_key": str(stored.movement_key),
        "attempt": 1,
        "payment": {
            "id": stored.payment_id,
            "source": "pix",
            "kind": "payout",
            "direction": "out",
            "state": "settled",
            "dispute": None,
            "flags": [],
            "external_id": "order-1",
            "end_to_end_id": stored.payment.end_to_end_id,
            "currency": "BRL",
            "amount": "100.00",
            "fee": "0.035",
            "returned": "0.00",
            "net": "-100.035",
            "blocked": "0.00",
            "deadline": None,
        },
    }
    assert queued["event"]["payment"] == confirmed["event"]["payment"]
    assert (queued["event"]["superseded"], queued["event"]["movement_key"]) == (True, None)
    assert (unknown["event"]["payment"], unknown["event"]["superseded"]) == (None, False)
    assert Run.objects.count() == 3


def test_errors_are_retried_with_the_same_keys_and_each_attempt_is_kept(shop):
    shop.start("""
        @handler("*", retries=1)
        def flaky(event):
            note(event, keys=[event.idempotency_key, event.movement_key])
            if event.attempt == 1:
                raise ConnectionError("wallet is down")

        @handler("*", retries=1)
        async def broken(event):
            raise ValueError(f"no wallet for {event.external_id} \\0 \\ud800" + "x" * 100_000)

        @handler("*")
        def hopeless(event):
            raise PermanentError("account closed")
    """)
    shop.send(pix("pix.charge.paid"))
    [flaky] = shop.await_runs(1)
    broken, hopeless = sorted(shop.await_runs(2, "failed"), key=lambda run: run.handler.name)

    first, second = shop.calls()
    assert (first["attempt"], second["attempt"], first["keys"]) == (1, 2, second["keys"])
    assert second["at"] - first["at"] >= float(TIME_SCALE["RECIBO_TIME_SCALE"])  # A second, scaled.
    assert (outcomes(flaky), flaky.attempts, flaky.error) == (["error", "succeeded"], 2, "")
    assert 'in flaky\n    raise ConnectionError("wallet is down")' in flaky.history.get(number=1).traceback
    assert "attempts.py" not in flaky.history.get(number=1).traceback

    assert outcomes(broken) == ["error", "error"]
    assert broken.error.startswith("ValueError: no wallet for order-1 \\x00 \\ud800") and len(broken.error) <= 2000
    assert broken.cause.startswith("ValueError: no wallet for … ")
    assert (outcomes(hopeless), hopeless.error) == (["permanent"], "PermanentError: account closed")


def test_a_crash_or_a_hang_costs_only_its_own_run_an_attempt(shop):
    shop.send(*(pix("pix.charge.paid", number) for number in range(1, 41)))
    shop.start("""
        import ctypes, re

        @handler("*", retries=0, timeout=5)
        def wild(event):
            note(event)
            match event.external_id:
                case "order-3": os._exit(0)
                case "order-6": os.killpg(0, signal.SIGKILL)
                case "order-9": sys.exit(3)
                case "order-12": os.kill(os.getpid(), signal.SIGTERM); time.sleep(60)
                case "order-15": re.match("(a+)+b", "a" * 100)  # It never lets go of the interpreter.
                case "order-18":
                    note(event, "started", sleeper=subprocess.Popen(["sleep", "600"]).pid)
                    signal.signal(signal.SIGTERM, signal.SIG_IGN)
                    time.sleep(600)
                case "order-21":
                    if os.fork():  # The fork keeps the pipe open.
                        os._exit(7)
                    time.sleep(600)
                case "order-24":
                    while True:
                        try:
                            time.sleep(600)
                        except BaseException:
                            pass
    """)
    failed = shop.await_runs(8, "failed")
    assert [(run.event.external_id, *outcomes(run), run.error.split(" (")[0]) for run in failed] == [
        ("order-3", "crash", "Crashed: its process exited with status 0"),
        ("order-6", "crash", "Crashed: its process was killed by signal 9"),
        ("order-9", "error", "SystemExit: 3"),
        ("order-12", "crash", "Crashed: its process was killed by signal 15"),
        ("order-15", "timeout", "Timed out after 5 s"),
        ("order-18", "timeout", "Timed out after 5 s"),
        ("order-21", "crash", "Crashed: its process exited with status 7"),
        ("order-24", "timeout", "Timed out after 5 s"),
    ]
    assert {run.attempts for run in shop.await_runs(32)} == {1}
    assert len(shop.calls()) == 40
    [hung] = shop.calls("started")
    wait_for("the end of what it started", lambda: is_dead(hung["pid"]) and is_dead(hung["sleeper"]))


def test_what_a_handler_leaves_behind_costs_the_next_run_nothing(shop):
    shop.send(*(pix(f"pix.payout.{step}") for step in ("queued", "processing", "held", "confirmed")))
    shop.start("""
        @handler("*", retries=0)
        def untidy(event):
            note(event, alarm=signal.alarm(600))
            match event.type:
                case "pix.payout.queued": print(("x" * 999 + "\\n") * 5000, "the last word")
                case "pix.payout.processing":
                    if fork := os.fork():  # The fork returns from the handler too.
                        os.waitpid(fork, 0)
                case "pix.payout.held": sys.stdout = None
    """)
    assert [outcomes(run) for run in shop.await_runs(4)] == [["succeeded"]] * 4
    assert [call["alarm"] for call in shop.calls()] == [0] * 4
    assert "the last word" in shop.installation.log


def test_a_slow_handler_holds_up_neither_other_handlers_nor_reading(shop):
    shop.installation.env["RECIBO_CONCURRENCY"] = "3"
    shop.start("""
        @handler("*", timeout=600)
        def slow(event):
            note(event)
            wait_until("go")

        @handler("*")
        def quick(event): ...
    """)
    shop.send(*(pix("pix.charge.paid", number) for number in range(10)))
    shop.await_calls(3)
    shop.send(*(pix("pix.charge.paid", number) for number in range(10, 20)))
    shop.await_runs(20, handler__name="quick")
    assert len(shop.calls()) == Run.objects.filter(status="running").count() == 3
    shop.release()
    shop.await_runs(40)


def test_a_handlers_own_use_of_django_cannot_touch_our_records(shop):
    shop.installation.env["RECIBO_CONCURRENCY"] = "1"
    shop.send(*(pix("pix.charge.paid", number) for number in range(1, 5)))
    shop.start("""
        from django.db import connection, transaction
        from ingest.models.sources import Source

        @handler("*", retries=0)
        def meddle(event):
            if event.external_id == "order-4":
                Source.objects.create(name="committed")
                return
            transaction.atomic().__enter__()
            Source.objects.create(name="left-open")
            if event.external_id == "order-2":
                connection.cursor().execute("SELECT 1 / 0")
            if event.external_id == "order-3":
                connection.connection.close()
    """)
    shop.await_runs(3)
    assert [run.error for run in shop.await_runs(1, "failed")] == ["DataError: division by zero"]
    assert set(Source.objects.values_list("name", flat=True)) == {"pix", "committed"}


def test_paused_and_missing_handlers_keep_their_runs_pending(shop):
    Handler.objects.create(name="elsewhere", patterns=["*"], retries=0, timeout=1)
    Handler.objects.create(name="paused", patterns=["old.*"], retries=0, timeout=1, paused_at=timezone.now())
    receive(shop.source, pix("pix.charge.paid", 1))
    shop.start("""
        handler("*", name="paused")(note)
        handler("*", name="added")(lambda event: None)
    """)
    shop.send(pix("pix.charge.paid", 2))
    [added] = shop.await_runs(1)
    assert (added.handler.name, added.event.external_id) == ("added", "order-2")
    waiting = Run.objects.filter(status="pending", attempts=0).values_list("handler__name", flat=True)
    assert sorted(waiting) == ["elsewhere", "elsewhere", "paused"]

    Handler.objects.update(paused_at=None)
    shop.await_runs(1, handler__name="paused")
    assert sorted(waiting.all()) == ["elsewhere", "elsewhere"]


@pytest.mark.parametrize(
    ("code", "said"),
    [
        ("import wallet_client", "'customer_handlers', named in RECIBO_HANDLERS, cannot be imported"),
        ("def credit(:", "SyntaxError"),
        ("import os; os._exit(5)", "RECIBO_HANDLERS failed: its process exited with status 5"),
    ],
)
def test_a_module_that_cannot_be_imported_stops_the_worker_before_it_reads(shop, code, said):
    shop.send(pix("pix.charge.paid"))
    shop.installation.handlers(code)
    done = shop.installation.cli("worker", check=False)
    assert done.returncode == 2
    assert said in done.stderr
    assert Unread.objects.count() == 1

    shop.start('handler("*")(note)')
    shop.await_runs(1)
