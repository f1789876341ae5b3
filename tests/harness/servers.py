"""Fixtures for the PostgreSQL and Redis behind `db` and `transactional_db`, started when a test first needs them."""

import secrets
from contextlib import contextmanager

import pytest
from django.core.management import call_command
from redis import Redis as RedisClient

from recibo.embedded.servers import PostgreSQL, Redis, redis_url
from recibo.management.readiness import OLDEST_POSTGRESQL
from tests.harness.environment import DATABASE, FOLDER, open_folder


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
def postgresql_server(run_folder, pytestconfig):
    version = OldestPostgreSQL if pytestconfig.getoption("--oldest-postgresql") else PostgreSQL
    with running(version(run_folder, {"fsync": "off"})) as server:
        yield server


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
def django_db_setup(postgresql_server, redis_server, django_db_blocker):
    postgresql_server.create_database(DATABASE)
    with django_db_blocker.unblock():
        call_command("migrate", verbosity=0)
        call_command("createcachetable", verbosity=0)
