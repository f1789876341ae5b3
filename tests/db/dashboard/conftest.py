import pytest
from django.utils import timezone

from tests.clock import Clock
from tests.db.dashboard.routes import client_of
from tests.histories import make_source


@pytest.fixture
def source(db):
    return make_source()


@pytest.fixture
def clock(db, monkeypatch):
    """The pages follow it too."""
    clock = Clock()
    monkeypatch.setattr(timezone, "now", lambda: clock.now)
    return clock


@pytest.fixture
def support(db):
    return client_of("support")


@pytest.fixture
def finance(db):
    return client_of("finance")


@pytest.fixture
def operator(db):
    return client_of("operator")


@pytest.fixture
def admin(db):
    return client_of("admin")
