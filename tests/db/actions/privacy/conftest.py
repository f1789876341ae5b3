import pytest

from tests.histories import make_source


@pytest.fixture
def source(db):
    return make_source()
