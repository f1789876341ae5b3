"""Fixtures for the PostgreSQL and Redis behind `db` and `transactional_db`, started when a test first needs them."""

import secrets
from contextlib import contextmanager

import pytest
from redis import Redis as RedisClient

from recibo.embedded.servers import PostgreSQL, Redis, redis_url
from recibo.management.readiness import OLDEST_POSTGRESQL
from tests.harness.environment import FOLDER, open_folder
from tests.harness.template import migrated


class OldestPostgreSQL(PostgreSQL):
    major = OLDEST_POSTGRESQL
    locale = ["--locale=C.UTF-8"]


def pytest_addoption(parser):
    parser.addoption("--oldest-postgresql", action="store_true", help=f"test on PostgreSQL {OLDEST_POSTGRESQL}")


@contextmanager
def running(server):
    try:
        server.start_and_wait()
        yield server
    finally:
        server.stop()


@pytest.fixture(scope="session")
def run_folder():
    with open_folder(FOLDER):
        yield FOLDER


@pytest.fixture
def folder(run_folder):
    """An empty folder in which servers can run."""
    with open_folder(run_folder / secrets.token_hex(3)) as path:
        yield path


@pytest.fixture(scope="session")
def postgresql_version(pytestconfig):
    return OldestPostgreSQL if pytestconfig.getoption("--oldest-postgresql") else PostgreSQL


@pytest.fixture(scope="session")
def postgresql_server(run_folder, postgresql_version):
    with running(migrated(postgresql_version(run_folder, {"fsync": "off"}))) as server:
        yield server


@pytest.fixture
def new_database(postgresql_server):
    """The name of a database with no tables."""
    postgresql_server.create_database(name := f"new_{secrets.token_hex(3)}")
    return name


@pytest.fixture(scope="session")
def redis_server(run_folder):
    with running(Redis(run_folder)) as server:
        yield server


@pytest.fixture
def redis(redis_server):
    """A client of the Redis at `settings.REDIS_URL`, which is empty."""
    with RedisClient.from_url(redis_url(FOLDER)) as client:
        client.flushall()
        yield client


@pytest.fixture(scope="session")
def django_db_setup(postgresql_server, redis_server):
    """In place of pytest-django's, which would create and migrate a database."""
