"""Recibo as real processes, driven through its public surface. The test's ORM sees the same database."""

import os
import signal
import subprocess
import textwrap
from contextlib import contextmanager, suppress
from functools import cached_property
from pathlib import Path
from unittest.mock import patch

import httpx
import psutil
import pytest
from django.contrib.auth import get_user_model
from django.core.cache import cache
from django.db import connection
from django.test import Client

from ingest.actions import sources, tokens
from ingest.actions.audit import Actor
from ingest.providers import PROVIDERS
from ingest.worker.supervisor import stop_together
from recibo.embedded.children import Child
from recibo.embedded.ports import answers
from recibo.embedded.servers import PostgreSQL, Redis, database_url, redis_url, socket_folder
from recibo.up import RECIBO
from tests.harness import wire
from tests.harness.environment import DATABASE, SECRET_KEY, TIME_SCALE
from tests.harness.servers import running
from tests.harness.template import migrated
from tests.harness.waiting import PATIENCE, free_port, wait_for


class Installation:
    """Nothing runs until it is started, so set `env` and the handlers first.

    `web`, `worker`, `redis` and (if isolated) `postgresql` have `stop()`, `kill()` and `running`. Start them from the
    test's own thread: a child stops when the thread that started it ends.
    """

    def __init__(self, folder, env, redis=None, postgresql=None, program=RECIBO):
        self.folder = folder
        self.env = {**env, "PYTHONPATH": str(folder), "PYTHONUNBUFFERED": "1"}
        self.redis = redis
        self.postgresql = postgresql
        self.program = program
        self.port = free_port()
        self.url = f"http://127.0.0.1:{self.port}"
        self.http = httpx.Client(
            base_url=self.url, timeout=60, trust_env=False, limits=httpx.Limits(keepalive_expiry=1)
        )
        self.children = []
        self.providers = {}
        self.web = self.worker = None

    def start(self):
        self.start_worker()
        self.start_web()
        return self

    def start_web(self, port=None, processes=1):
        """Give another `port` for a second web server."""
        port = port or self.port
        web = self.spawn("web", "--port", port, "--processes", processes)
        if port == self.port:
            self.web = web
        self.wait_until(web, "the web server", lambda: answers(f"http://127.0.0.1:{port}"))
        return web

    def start_worker(self, *flags):
        """Each call starts one more. `worker` is the latest."""
        self.worker = self.spawn("worker", *flags)
        return self.worker

    def spawn(self, *words, **options):
        """Run a command in the background, writing to `log`."""
        child = Child(f"{words[0]} {len(self.children)}", [*self.program, *words], self.folder, self.env)
        self.children.append(child)
        with open(self.folder / "log", "ab") as log:
            child.start(stdout=log, stderr=log, cwd=self.folder, **options)
        return child

    def wait_until(self, child, what, condition):
        wait_for(what, lambda: not child.running or condition())
        assert child.running, f"{child.name} exited:\n{self.log}"

    def healthy(self):
        with suppress(httpx.TransportError):
            return self.http.get("/healthz").status_code == 200
        return False

    @property
    def log(self):
        log = self.folder / "log"
        return log.read_text(errors="replace") if log.exists() else ""

    def stop(self):
        stop_together(self.children)

    @contextmanager
    def frozen(self, child):
        """Within the block the child and its descendants hold their connections, and answer nothing."""
        family = child.family()
        _signal(family, signal.SIGSTOP)
        try:
            yield
        finally:
            _signal(family, signal.SIGCONT)

    def file(self, name, text):
        (self.folder / name).write_text(text)
        return self.folder / name

    def handlers(self, code, module="customer_handlers"):
        """Make this the customer's only module of handlers, for workers started from now on. They run in `folder`."""
        self.file(f"{module}.py", textwrap.dedent(code))
        for stale in self.folder.glob(f"__pycache__/{module}.*"):
            stale.unlink()
        self.env["RECIBO_HANDLERS"] = module

    def cli(self, *words, check=True, text=True, input=None, env=None):
        done = subprocess.run(
            [*self.program, *map(str, words)],
            env=self.env | (env or {}),
            cwd=self.folder,
            input=input or ("" if text else b""),
            capture_output=True,
            text=text,
            timeout=PATIENCE,
        )
        assert not (check and done.returncode), f"recibo {words[0]} exited with {done.returncode}:\n{done.stderr}"
        return done

    @property
    def shares_database(self):
        """Whether the test's ORM can set it up, which saves the second or two that a command takes."""
        ours = database_url(Path(connection.settings_dict["HOST"]).parent, connection.settings_dict["NAME"])
        return self.env.get("DATABASE_URL") == ours and self.env.get("RECIBO_SECRET_KEY") == SECRET_KEY

    def add_source(self, name="konta", provider="minhakonta", secret=wire.SECRET):
        if self.shares_database and provider in PROVIDERS:
            sources.add_source(Actor.cli(), name, provider, secret)
        else:
            self.cli("source", "add", name, "--provider", provider, "--secret-file", self.file("secret", secret))
        self.providers[name] = provider
        if answers(self.url):  # A running web server takes a moment to hear of it.
            wait_for("the new source", lambda: self.http.get(f"/webhooks/{name}").status_code != 404)

    def send(self, source, body, provider=None, **signing):
        """Post a dict or bytes and return the status. `signing` takes `secret`, `age` and `event_id`."""
        body = wire.encode(body)
        headers = wire.signed_headers(provider or self.providers.get(source, "minhakonta"), body, **signing)
        return self.http.post(f"/webhooks/{source}", content=body, headers=headers).status_code

    def sign_in(self, role):
        """From now on `http` is a user of that role, whose name is the role's."""
        client = Client()
        client.force_login(get_user_model().objects.get_or_create(username=role, defaults={"role": role})[0])
        self.http.cookies.update({name: cookie.value for name, cookie in client.cookies.items()})

    def add_token(self, role):
        if self.shares_database:
            if connection.connection and not connection.is_usable():  # The test has restarted PostgreSQL.
                connection.close()
            return tokens.add_token(Actor.cli(), f"test-{role}", role)
        return self.cli("token", "add", f"test-{role}", "--role", role).stdout.strip()

    @cached_property
    def token(self):
        return self.add_token("admin")

    def get(self, path, token=None, **params):
        return self.http.get(path, params=params or None, headers={"Authorization": f"Bearer {token or self.token}"})

    def list(self, what, **filters):
        """Every row of one of the API's lists."""
        page = self.get(f"/api/v1/{what}", limit=1000, **filters).raise_for_status().json()
        rows = page["results"]
        while page["next"]:
            page = self.get(page["next"]).raise_for_status().json()
            rows += page["results"]
        return rows

    def drain(self, seconds=PATIENCE):
        """Wait until every delivery is read and no run is due."""
        wait_for("an empty backlog", lambda: self.get("/api/v1/status").json().get("backlog") == 0, seconds)


def _signal(processes, number):
    for process in processes:
        with suppress(psutil.NoSuchProcess):
            process.send_signal(number)


@contextmanager
def installed(folder, env, **parts):
    installation = Installation(folder, env, **parts)
    try:
        yield installation
    finally:
        installation.stop()
        installation.http.close()
        print(installation.log[-20_000:])  # pytest shows it if the test failed.


@pytest.fixture
def installation(transactional_db, folder, settings):
    """On the test's own database, with a Redis of its own."""
    settings.REDIS_URL = redis_url(folder)
    with (
        running(Redis(folder)) as redis,
        installed(folder, {**os.environ, **TIME_SCALE, "REDIS_URL": settings.REDIS_URL}, redis=redis) as installation,
    ):
        yield installation
    cache.clear()


@pytest.fixture
def isolated_installation(installation):
    """With a PostgreSQL of its own too, fsync on, which the test may kill, freeze and `start_and_wait()` again."""
    with running(migrated(PostgreSQL(installation.folder))) as installation.postgresql:
        installation.env["DATABASE_URL"] = database_url(installation.folder, DATABASE)
        with orm_on(HOST=str(socket_folder(installation.folder))):
            yield installation
        installation.stop()


@contextmanager
def orm_on(**database):
    """Within the block the ORM uses another NAME or HOST. It needs `transactional_db`."""
    connection.close()
    try:
        with patch.dict(connection.settings_dict, database):
            yield
    finally:
        connection.close()
