from datetime import UTC, datetime

from ingest.demo.simulator.histories import Teller
from ingest.models.deliveries import Delivery
from tests.harness.waiting import wait_for

NOW = datetime(2026, 11, 3, 15, tzinfo=UTC)


def test_the_command_keeps_out_of_a_real_installation_unless_told(installation):
    installation.add_source("demo-pix")
    installation.start_web()
    words = ["simulate", "demo-pix", "--port", installation.port, "--count", 20, "--seed", 1, "--rate", 500]
    refused = installation.cli(*words, check=False)
    assert (refused.returncode, "--outside-demo" in refused.stderr, Delivery.objects.count()) == (2, True, 0)

    done = installation.cli(*words, "--outside-demo", "--bad-signatures", 0.3)
    good, bad = (
        Delivery.objects.filter(verdict="verified").count(),
        Delivery.objects.exclude(verdict="verified").count(),
    )
    assert good > bad > 0
    assert f"{good} deliveries acknowledged, {bad} refused" in done.stdout


def test_the_sender_retries_until_the_web_server_is_back(installation):
    installation.add_source("pix")
    installation.start_web()
    flags = ["--count", 30, "--seed", 1, "--rate", 20, "--duplicates", 0, "--bad-signatures", 0, "--outside-demo"]
    simulator = installation.spawn("simulate", "pix", "--port", installation.port, *flags)
    installation.wait_until(simulator, "a delivery", Delivery.objects.exists)
    installation.web.kill()
    installation.start_web()
    wait_for("the simulator to end", lambda: not simulator.running)
    teller = Teller("minhakonta", 1, NOW)
    assert simulator.process.returncode == 0
    assert Delivery.objects.values("body").distinct().count() == sum(len(teller.draw(NOW)) for _ in range(30))
