"""A migrated PostgreSQL data folder. It is made once for each state of the migrations, and copied from then on."""

import fcntl
import hashlib
import os
import shutil
import subprocess
from importlib.metadata import version
from pathlib import Path

import psycopg

from recibo.embedded.servers import ACCOUNT_FOR_ROOT, database_url
from recibo.up import RECIBO
from tests.harness.environment import DATABASE, FOLDER, open_folder

ROOT = Path(__file__).parents[2]
TEMPLATES = ROOT / ".templates_cache"


def migrated(server):
    """Give a PostgreSQL that has never started the database `DATABASE`, with every table and no row."""
    kept = TEMPLATES / f"postgresql-{server.major}"
    template = kept / _fingerprint(server)
    TEMPLATES.mkdir(exist_ok=True)
    with open(TEMPLATES / "lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not template.exists():
            shutil.rmtree(kept, ignore_errors=True)
            _make(type(server), kept / "draft")
            (kept / "draft").rename(template)
        shutil.copytree(template, server.data)
    server.data.chmod(0o700)
    if os.geteuid() == 0:
        subprocess.run(["chown", "-R", ACCOUNT_FOR_ROOT, server.data], check=True)
    return server


def _fingerprint(server):
    """Of all that decides what migrating leaves."""
    files = [Path(__file__), *sorted(ROOT.glob("ingest/migrations/*.py"))]
    parts = [server.command[0], version("django"), version("django-allauth"), *map(Path.read_bytes, files)]
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:16]


def _make(postgresql_version, target):
    with open_folder(FOLDER / "template") as folder:
        server = postgresql_version(folder, {"fsync": "off"})
        try:
            server.start_and_wait()
            server.create_database(DATABASE)
            url = database_url(folder, DATABASE)
            subprocess.run([*RECIBO, "migrate"], env=os.environ | {"DATABASE_URL": url}, check=True)
            with psycopg.connect(url) as connection:
                connection.execute("DELETE FROM ingest_installation")  # So that a copy takes any key.
        finally:
            server.stop()
        shutil.copytree(server.data, target)
