"""The real PgBouncer, in transaction mode, before the tests' PostgreSQL."""

import os
import shutil
from contextlib import suppress

import psycopg
import pytest

from recibo.embedded.servers import Server, socket_folder
from tests.harness.environment import DATABASE, FOLDER
from tests.harness.waiting import free_port

PROGRAM = shutil.which("pgbouncer", path=f"{os.environ['PATH']}:/usr/sbin")
needs_pgbouncer = pytest.mark.skipif(not PROGRAM, reason="This test needs pgbouncer on PATH.")


class PgBouncer(Server):
    """It takes its server connections in turn, so whatever relies on a session fails at once."""

    def __init__(self, folder, **settings):
        self.port = free_port()
        settings = {
            "listen_addr": "127.0.0.1",
            "listen_port": self.port,
            "unix_socket_dir": "",
            "auth_type": "any",
            "pool_mode": "transaction",
            "server_round_robin": 1,
            "log_connections": 0,
            "log_disconnections": 0,
            **settings,
        }
        lines = ["[databases]", f"* = host={socket_folder(FOLDER)} user=recibo", "[pgbouncer]"]
        file = folder / f"pgbouncer-{self.port}.ini"
        file.write_text("\n".join([*lines, *(f"{name} = {value}" for name, value in settings.items())]))
        file.chmod(0o644)
        super().__init__("PgBouncer", [PROGRAM, file], folder)

    def url(self, database=DATABASE):
        return f"postgresql://recibo@127.0.0.1:{self.port}/{database}"

    def answers(self):
        with suppress(psycopg.OperationalError), psycopg.connect(self.url()):
            return True
        return False

    def on_each_server(self, query, servers=4):
        """The answers of that many server connections, which are opened if need be."""
        clients = [psycopg.connect(self.url()) for _ in range(servers)]
        try:
            return [client.execute(query).fetchone() for client in clients]
        finally:
            for client in clients:
                client.rollback()
                client.close()
