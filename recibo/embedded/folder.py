"""The data folder: the generated key, the embedded servers' files, and who is running those servers.

One process at a time is the host, and runs the servers: `recibo up`, or else whichever command came first. Other
commands are its guests. The kernel releases the locks that say so however a process ends.
"""

import fcntl
import json
import os
import secrets
import shutil
import tempfile
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from enum import IntEnum
from functools import cached_property
from pathlib import Path
from typing import Any, BinaryIO

import platformdirs

from ingest.worker.supervisor import stop_together
from recibo.embedded import StartupError
from recibo.embedded.programs import make_reachable_folder
from recibo.embedded.servers import PostgreSQL, Redis, Server, database_url, redis_url, socket_folder

DATABASE, DEMO_DATABASE = "recibo", "recibo_demo"
# Noted on import, before `recibo` fills them in.
UNSET = {name for name in ("DATABASE_URL", "REDIS_URL", "RECIBO_SECRET_KEY") if not os.environ.get(name)}
PATIENCE = 30  # Seconds that `up` waits for another command to give up the servers.


class Lock(IntEnum):
    """Each is one byte of the lock file."""

    HOST = 0
    READY = 1
    GUESTS = 2


class DataFolder:
    def __init__(self) -> None:
        # Root's servers run as another user, who cannot enter root's home.
        default = "/var/lib/recibo" if os.geteuid() == 0 else platformdirs.user_data_path("recibo")
        self.path = Path(os.environ.get("RECIBO_DATA_DIR") or default).expanduser().resolve()
        self.key_file = self.path / "secret-key"
        self.keeps_key = "RECIBO_SECRET_KEY" in UNSET
        self.embeds_postgresql = "DATABASE_URL" in UNSET
        self.embeds_redis = "REDIS_URL" in UNSET
        self.embeds = self.embeds_postgresql or self.embeds_redis

    def urls(self, demo: bool) -> dict[str, str]:
        """The settings that name the embedded servers."""
        urls = {}
        if self.embeds_postgresql:
            urls["DATABASE_URL"] = database_url(self.path, DEMO_DATABASE if demo else DATABASE)
        if self.embeds_redis:
            urls["REDIS_URL"] = redis_url(self.path, 1 if demo else 0)
        return urls

    def key(self) -> str:
        self._create()
        if not self.key_file.exists():
            with suppress(FileExistsError):  # Another command was quicker.
                self.write(self.key_file, f"{generate_key()}\n", os.link)
        return self.key_file.read_text("utf-8-sig").strip()

    def write(self, path: Path, text: str, place: Callable[[str, Path], None] = os.replace) -> None:
        """Write a private file, whole or not at all."""
        descriptor, draft = tempfile.mkstemp(dir=self.path)
        try:
            with open(descriptor, "w") as file:
                print(text, end="", file=file, flush=True)
                os.fsync(descriptor)
            place(draft, path)
            os.fsync(folder := os.open(self.path, os.O_RDONLY))
            os.close(folder)
        finally:
            Path(draft).unlink(missing_ok=True)

    def host(self) -> dict[str, Any]:
        """The host's `pid`, its `command` and the `settings` that its guests follow. Empty if there is no host."""
        with suppress(FileNotFoundError):
            if self.embeds and self._is_held(Lock.HOST):
                return json.loads((self.path / "host.json").read_text())
        return {}

    def claim(self, settings: Mapping[str, str]) -> None:
        """Become the host for as long as this process lives, as `up` does."""
        deadline = time.monotonic() + PATIENCE
        while self.embeds and not self._become_host("up", settings):
            time.sleep(0.2)
            if (host := self.host()) and (host["command"] == "up" or time.monotonic() > deadline):
                raise StartupError(
                    f"The data folder {self.path} is in use by `recibo {host['command']}` (process {host['pid']}). "
                    "Stop that first, or set RECIBO_DATA_DIR to another folder."
                )

    @contextmanager
    def servers(self, demo: bool = False) -> Iterator[list[Server]]:
        """Run the embedded servers. Only the host may."""
        servers: list[Server] = []
        try:
            if self.embeds_postgresql:
                servers.append(postgresql := PostgreSQL(self.path))
                postgresql.start_and_wait()
                postgresql.create_database(DEMO_DATABASE if demo else DATABASE)
            if self.embeds_redis:
                servers.append(redis := Redis(self.path))
                redis.start_and_wait()
            yield servers
        finally:
            if self.embeds:
                self._lock(Lock.READY, fcntl.LOCK_UN)
            stop_together(servers)
            if servers:
                shutil.rmtree(socket_folder(self.path), ignore_errors=True)

    def admit_guests(self) -> None:
        if self.embeds:
            self._lock(Lock.READY, fcntl.LOCK_EX)

    @contextmanager
    def visit(self, command: str, prepare: Callable[[], None]) -> Iterator[None]:
        """Have the embedded servers running for one command. If that falls to us, `prepare` them before guests come."""
        with ExitStack() as stack:
            while self.embeds and not self._become_guest():
                if self._become_host(command, {}):
                    stack.enter_context(self.servers())
                    prepare()
                    self.admit_guests()
                    stack.callback(self._lock, Lock.GUESTS, fcntl.LOCK_EX)  # Let them finish.
                    break
                time.sleep(0.1)
            yield

    def _become_host(self, command: str, settings: Mapping[str, str]) -> bool:
        if not self._lock(Lock.HOST, fcntl.LOCK_EX | fcntl.LOCK_NB):
            return False
        self.write(self.path / "host.json", json.dumps({"pid": os.getpid(), "command": command, "settings": settings}))
        return True

    def _become_guest(self) -> bool:
        self._lock(Lock.GUESTS, fcntl.LOCK_SH)
        if self._is_held(Lock.READY):
            return True
        self._lock(Lock.GUESTS, fcntl.LOCK_UN)
        return False

    def _is_held(self, lock: Lock) -> bool:
        free = self._lock(lock, fcntl.LOCK_SH | fcntl.LOCK_NB)
        if free:
            self._lock(lock, fcntl.LOCK_UN)
        return not free

    def _lock(self, lock: Lock, operation: int) -> bool:
        file = self._lock_file
        try:
            fcntl.lockf(file, operation, 1, lock)  # Unlike flock's, these locks do not pass to forked children.
        except (BlockingIOError, PermissionError):
            return False
        return True

    @cached_property
    def _lock_file(self) -> BinaryIO:
        self._create()
        return open(os.open(self.path / "lock", os.O_RDWR | os.O_CREAT, 0o600), "r+b")

    def _create(self) -> None:
        try:
            make_reachable_folder(self.path, 0o711 if os.geteuid() == 0 else 0o700)
        except OSError as error:
            raise StartupError(
                f"The data folder {self.path} cannot be created ({error.strerror}). Set RECIBO_DATA_DIR to another."
            ) from None


def generate_key() -> str:
    return secrets.token_urlsafe(48)
