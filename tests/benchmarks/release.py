"""Side by side with the code of 0.1.0: the time of a full list, and from a request to its handler when idle."""

import subprocess
import sys
import time
from statistics import median

from recibo.embedded.servers import database_url, redis_url
from tests.benchmarks import bench
from tests.harness import wire
from tests.harness.installation import Installation
from tests.harness.newcomer import sign_in
from tests.manual import ROOT

COMMIT = "b31bf2a"
PASSWORD = "a long password"
LISTS = ["/payments/", "/events/", "/deliveries/", "/runs/"]
NOTING = 'with open("calls", "a") as calls: calls.write(f"{time.time()}\\n")'


def versions(servers):
    for number, name in enumerate(("0.1.0", "now"), 1):
        servers.postgresql.create_database(f"version{number}")
        env = {"DATABASE_URL": database_url(servers.folder, f"version{number}")}
        env["REDIS_URL"] = redis_url(servers.folder, number)
        (folder := servers.folder / name).mkdir()
        installation = Installation(folder, servers.env | env)
        installation.children = servers.children  # So that they are stopped together.
        if name == "0.1.0":
            subprocess.run(["git", "archive", "--output", folder / "code.tar", COMMIT], cwd=ROOT, check=True)
            subprocess.run(["tar", "xf", "code.tar"], cwd=folder, check=True)
            installation.program = [sys.executable, "-m", "dashboard.cli"]
        installation.cli("migrate")
        installation.add_source("pix")
        installation.handlers(bench.HANDLER.format(NOTING))
        installation.file("calls", "")
        installation.cli("user", "add", "admin", "--role", "admin", "--password-file", installation.file("p", PASSWORD))
        assert sign_in(installation.start().http, "admin", PASSWORD)
        yield name, installation


def calls(installation):
    return (installation.folder / "calls").read_text().split()


def list_time(installation, address):
    started = time.perf_counter()
    installation.http.get(address).raise_for_status()
    return (time.perf_counter() - started) * 1000


def delay(installation, body):
    before, headers = len(calls(installation)), wire.signed_headers("minhakonta", body)
    sent = time.time()
    installation.http.post("/webhooks/pix", content=body, headers=headers).raise_for_status()
    time.sleep(0.2)
    bench.seconds_until(lambda: len(calls(installation)) > before)
    return (float(calls(installation)[-1]) - sent) * 1000


def measure(scale=1):
    """The two take turns, so that noise falls on both."""
    with bench.fresh() as servers:
        both, filled = dict(versions(servers)), round(2500 * scale)
        for installation in both.values():
            for body in bench.bodies(filled):
                assert installation.send("pix", body) == 200
        bench.seconds_until(lambda: all(len(calls(one)) == filled for one in both.values()))
        found = {}
        for address in LISTS:
            rounds = [[list_time(one, address) for one in both.values()] for _ in range(round(30 * scale) + 1)]
            before, now = map(median, zip(*rounds[1:], strict=True))
            found[address] = f"{before:.0f} ms, now {now:.0f} ms: x{now / before:.2f}"
        rounds = [[delay(one, body) for one in both.values()] for body in bench.bodies(round(200 * scale), seed=2)]
        for name, times in zip(both, zip(*rounds, strict=True), strict=True):
            found[f"request to handler, {name}"] = (
                f"p50 {median(times):.0f} ms, p99 {bench.percentile(times, 0.99):.0f} ms"
            )
        return found
