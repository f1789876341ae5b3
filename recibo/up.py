"""`recibo up`. It is not a management command because it decides the settings, before Django reads them."""

import argparse
import os
import sys
import time
from collections.abc import Mapping
from contextlib import ExitStack

import django
from django.core.management import call_command
from django.db import connections

from ingest.worker.supervisor import stop_together, supervise, until_stopped
from recibo.embedded import StartupError
from recibo.embedded.children import Child
from recibo.embedded.folder import DataFolder
from recibo.embedded.ports import add_address_arguments, answers, free_address, local_url

HELP = "Run everything: PostgreSQL and Redis unless you name your own, migrations, the web server and a worker."
RECIBO = [sys.executable, "-P", "-m", "recibo.cli"]
# Real handlers would credit the made-up payments, and real people would be told of them.
FORCED_IN_DEMO = {"RECIBO_HANDLERS": "ingest.demo.handlers", "RECIBO_NOTIFY": ""}
STAND_IN = "127.0.0.1/32"  # Where the demo's stand-in for a provider's API listens.


def main(arguments: list[str]) -> None:
    parser = argparse.ArgumentParser("recibo up", description=HELP)
    add_address_arguments(parser)
    parser.add_argument("--demo", action="store_true", help="use a separate database, filled with made-up payments")
    options = parser.parse_args(arguments)
    with until_stopped():
        run(options.host, options.port, options.demo)
    progress("Stopped.")


def run(host: str, port: int, demo: bool) -> None:
    folder = DataFolder()
    if demo and not (folder.embeds_postgresql and folder.embeds_redis):
        raise StartupError(
            "--demo runs only on the embedded servers, so that made-up payments never mix with real ones. "
            "Unset DATABASE_URL and REDIS_URL."
        )
    url = local_url(host, port)
    if demo and (ignored := [name for name in FORCED_IN_DEMO if os.environ.get(name)]):
        progress(f"The demo ignores {' and '.join(ignored)}, so that nothing real acts on made-up payments.")
    settings = {
        "RECIBO_URL": os.environ.get("RECIBO_URL") or url,
        "RECIBO_HANDLERS": os.environ.get("RECIBO_HANDLERS", ""),
        "RECIBO_DEMO": "1" if demo else "0",
    }
    folder.claim(settings)
    owner = folder.path if folder.embeds else os.getpid()
    web = Child("The web server", [*RECIBO, "web", "--host", host, "--port", port], owner)
    worker = Child("The worker", [*RECIBO, "worker"], owner)
    traffic = Child("The demo's traffic", [*RECIBO, "demo", "--url", url], owner)
    for child in (web, worker, traffic):
        child.end_leftovers()  # Of an earlier `up` that was killed. They may hold the port.
    free_address(host, port)
    os.environ.update(settings)
    configure(folder, settings)
    from ingest.worker import jobs  # It needs Django set up.

    jobs.connect()  # An unusable REDIS_URL stops the start here, rather than the worker again and again.

    with ExitStack() as stack:
        if folder.embeds:
            progress(f"Starting the embedded servers in {folder.path}")
        servers = stack.enter_context(folder.servers(demo))
        progress("Migrating the database")
        call_command("migrate", verbosity=0, skip_checks=True)
        if demo:
            from ingest.demo import provider_api  # It needs Django set up.

            provider_api.disconnect()
        folder.admit_guests()

        progress("Starting the web server and the worker")
        stack.callback(stop_together, [web, worker, traffic])
        web.start()
        worker.start()
        welcome(web, url, demo)
        if demo:
            traffic.start()
        if host in ("0.0.0.0", "::") and settings["RECIBO_URL"] == url:
            progress("To open the dashboard from another machine, set RECIBO_URL to the address that it will use.")
        supervise([*servers, web, worker, *([traffic] if demo else [])])


def configure(folder: DataFolder, followed: Mapping[str, str]) -> None:
    """Fill in what the environment leaves out, from the folder and the settings of the `up` that runs in it."""
    demo = folder.embeds_postgresql and followed.get("RECIBO_DEMO") == "1"
    defaults = {**(followed if folder.embeds_postgresql else {}), **folder.urls(demo)}
    os.environ.update({name: value for name, value in defaults.items() if not os.environ.get(name)})
    if demo:
        os.environ.update(FORCED_IN_DEMO)
        os.environ["RECIBO_FORWARD_NETWORKS"] = f"{os.environ.get('RECIBO_FORWARD_NETWORKS', '')} {STAND_IN}".strip()
        os.environ.setdefault("RECIBO_LOG_LEVEL", "ERROR")  # Its handler's failures would scroll the password away.
    if folder.keeps_key:
        os.environ["RECIBO_SECRET_KEY"] = folder.key()
    django.setup()


def welcome(web: Child, url: str, demo: bool) -> None:
    from recibo.management.first_admin import USERNAME, first_password  # It needs Django set up.

    with first_password(demo) as password:
        while not answers(url):
            if not web.running:
                raise StartupError("The web server did not start. Its own message is above.")
            time.sleep(0.05)
        lines = [f"{'The demo' if demo else 'Recibo'} is running at {os.environ['RECIBO_URL']}", ""]
        if password:
            lines += [f"  Username: {USERNAME}", f"  Password: {password}", ""]
            lines += ["Each start of the demo makes a new password." if demo else "The password is shown only once."]
        print("", *lines, "Press Ctrl-C to stop.", "", sep="\n", flush=True)
    connections.close_all()


def progress(message: str) -> None:
    print(message, file=sys.stderr, flush=True)
