"""The embedded PostgreSQL and Redis. They listen only on Unix sockets, in a folder that no other user can enter."""

import hashlib
import os
import pwd
import re
import shutil
import signal
import subprocess
import time
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any
from urllib.parse import quote

import psutil
import psycopg
import redis
from psycopg import sql

from recibo.embedded import StartupError
from recibo.embedded.children import Child
from recibo.embedded.programs import POSTGRESQL_MAJOR, program

ACCOUNT_FOR_ROOT = "nobody"  # PostgreSQL refuses to run as root.
FIT_FOR_A_SOCKET = re.compile(r"[\w./-]{1,80}", re.ASCII)  # The whole path of a socket holds about 100 bytes.
START_ATTEMPTS = 20  # After a crash PostgreSQL refuses to start until its old processes have noticed and left.
SERVER_ENVIRONMENT = {"PATH": os.defpath, "LC_ALL": "C"}


def socket_folder(folder: Path) -> Path:
    sockets = folder / "sockets"
    if FIT_FOR_A_SOCKET.fullmatch(str(sockets)):
        return sockets
    return Path("/tmp") / f"recibo-{hashlib.sha256(bytes(folder)).hexdigest()[:20]}"


def database_url(folder: Path, database: str) -> str:
    return f"postgresql://recibo@{quote(str(socket_folder(folder)), safe='')}:5432/{database}"


def redis_url(folder: Path, database: int = 0) -> str:
    return f"unix://{socket_folder(folder)}/redis?db={database}"


class Server(Child):
    def __init__(self, name: str, command: Sequence[object], folder: Path) -> None:
        super().__init__(name, command, folder, SERVER_ENVIRONMENT)
        self.folder = folder
        self.log = folder / f"{name.lower()}.log"

    def start(self, **options: Any) -> None:
        _make_private_folder(socket_folder(self.folder))
        with open(self.log, "ab", opener=lambda path, flags: os.open(path, flags, 0o600)) as log:
            super().start(stdout=log, stderr=log, cwd="/", **_account(), **options)

    def start_and_wait(self) -> None:
        for needed in (self.folder, Path(self.command[0]).parent):
            _check_reachable(needed)
        for _ in range(START_ATTEMPTS):
            self.start()
            while self.running:
                if self.answers():
                    return
                time.sleep(0.02)
            time.sleep(0.25)
        last_words = self.log.read_text(errors="replace").strip().splitlines()[-2:]
        raise StartupError(f"{self.name} did not start. {self.log} ends with: {' '.join(last_words)}")

    def answers(self) -> bool:
        raise NotImplementedError

    def owns(self, process: psutil.Process) -> bool:
        # In a container even root may not read another user's environment. The command line names the folder.
        return process.cmdline()[1:] == self.command[1:] and process.uids().real == _server_uid()


class PostgreSQL(Server):
    stop_signal = signal.SIGINT  # The fast shutdown, which does not wait for clients.
    major = POSTGRESQL_MAJOR
    locale = ["--locale=C", "--locale-provider=builtin", "--builtin-locale=C.UTF-8"]  # The same on every machine.

    def __init__(self, folder: Path, settings: Mapping[str, str] | None = None) -> None:
        self.data = folder / "postgresql"
        settings = {
            "listen_addresses": "",
            "unix_socket_directories": str(socket_folder(folder)),
            "max_connections": "200",
            # Statements and the details of errors quote personal data.
            "log_min_error_statement": "panic",
            "log_error_verbosity": "terse",
            "log_checkpoints": "off",
            **(settings or {}),
        }
        flags = [f"--{name}={value}" for name, value in settings.items()]
        super().__init__("PostgreSQL", [program("postgres", self.major), "-D", self.data, *flags], folder)

    def start(self, **options: Any) -> None:
        if not self.data.exists():
            self._initialise()
        self.end_leftovers()
        # PostgreSQL would trust the process id in these, though by now it is a zombie's or another program's.
        (self.data / "postmaster.pid").unlink(missing_ok=True)
        (socket_folder(self.folder) / ".s.PGSQL.5432.lock").unlink(missing_ok=True)
        super().start(**options)

    def answers(self) -> bool:
        with suppress(psycopg.OperationalError), self.connect():
            return True
        return False

    def connect(self) -> psycopg.Connection:
        return psycopg.connect(database_url(self.folder, "postgres"), autocommit=True, connect_timeout=10)

    def create_database(self, name: str) -> None:
        with self.connect() as connection:
            if not connection.execute("SELECT 1 FROM pg_database WHERE datname = %s", [name]).fetchall():
                connection.execute(sql.SQL("CREATE DATABASE {}").format(sql.Identifier(name)))

    def _initialise(self) -> None:
        draft = self.data.with_suffix(".new")  # Renamed when whole, so that an interrupted start can be repeated.
        shutil.rmtree(draft, ignore_errors=True)
        _make_private_folder(draft)
        flags = ["--username=recibo", "--auth=trust", "--encoding=UTF8", *self.locale]
        if "--fsync=off" in self.command:
            flags.append("--no-sync")
        command = [str(program("initdb", self.major)), *flags, str(draft)]
        done = subprocess.run(command, capture_output=True, text=True, cwd="/", env=self.env, **_account())
        if done.returncode:
            raise StartupError(f"PostgreSQL could not create {self.data}: {done.stderr.strip()}")
        draft.rename(self.data)


class Redis(Server):
    """Keeps nothing on disk: PostgreSQL is the only record."""

    def __init__(self, folder: Path) -> None:
        flags = ["--port", "0", "--save", "", "--set-proc-title", "no", "--loglevel", "warning"]
        sockets = socket_folder(folder)
        super().__init__(
            "Redis", [program("redis-server"), *flags, "--dir", sockets, "--unixsocket", sockets / "redis"], folder
        )

    def answers(self) -> bool:
        with suppress(redis.RedisError), redis.Redis.from_url(redis_url(self.folder), socket_timeout=10) as client:
            return bool(client.ping())
        return False


def _account() -> dict[str, Any]:
    """The arguments with which `subprocess` runs a server as the right user."""
    if os.geteuid() != 0:
        return {}
    account = pwd.getpwnam(ACCOUNT_FOR_ROOT)
    return {"user": account.pw_uid, "group": account.pw_gid, "extra_groups": []}


def _server_uid() -> int:
    return int(_account().get("user", os.geteuid()))


def _make_private_folder(path: Path) -> None:
    path.mkdir(0o700, exist_ok=True)
    if path.is_symlink() or path.stat().st_uid not in (os.geteuid(), _server_uid()):
        raise StartupError(f"{path} belongs to another user. Run Recibo as that user, or remove it.")
    os.chown(path, _server_uid(), -1, follow_symlinks=False)
    path.chmod(0o700)


def _check_reachable(path: Path) -> None:
    if _account() and subprocess.run(["test", "-x", path], env=SERVER_ENVIRONMENT, **_account()).returncode:
        raise StartupError(
            f"PostgreSQL refuses to run as root, so it runs as {ACCOUNT_FOR_ROOT}, who cannot enter {path}. "
            "Choose a folder that other users can pass through, such as /var/lib/recibo, or run as an ordinary user."
        )
