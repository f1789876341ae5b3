"""Where this run of the tests keeps its servers. Runs side by side share nothing but the installed programs."""

import os
import secrets
import shutil
import sys
import tempfile
from contextlib import contextmanager
from pathlib import Path

from recibo.embedded.servers import database_url, redis_url, socket_folder

FOLDER = Path(tempfile.gettempdir()).resolve() / f"recibo-tests-{secrets.token_hex(6)}"
DATABASE = "recibo"
SECRET_KEY = "only-for-tests-0123456789-abcdefghijklmnopqrstuvwxyz-ABCDEFGHIJ"
# What real processes multiply their leases, heartbeats and pauses by. Any less, and a busy machine would lose leases.
TIME_SCALE = {"RECIBO_TIME_SCALE": "0.3"}


def without_settings(environment):
    ours = ("RECIBO_", "DATABASE_URL", "REDIS_URL", "PG")
    return {
        name: value for name, value in environment.items() if name == "RECIBO_CACHE_DIR" or not name.startswith(ours)
    }


def isolate():
    for name in os.environ.keys() - without_settings(os.environ).keys():
        del os.environ[name]
    # Container images often set this, and then each of the tests' many processes would compile Django afresh.
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
    sys.dont_write_bytecode = False
    os.environ.update(
        DATABASE_URL=database_url(FOLDER, DATABASE),
        REDIS_URL=redis_url(FOLDER),
        RECIBO_SECRET_KEY=SECRET_KEY,
        RECIBO_DATA_DIR=str(FOLDER / "data"),
    )


@contextmanager
def open_folder(path):
    """A temporary folder that, unlike pytest's, PostgreSQL's user can enter when the tests run as root."""
    path.mkdir()
    path.chmod(0o755)
    try:
        yield path
    finally:
        shutil.rmtree(socket_folder(path), ignore_errors=True)
        shutil.rmtree(path, ignore_errors=True)
