"""The product's settings, read from the tests' own environment and never from the developer's."""

from tests.harness.environment import isolate

isolate()

from recibo.settings import *  # noqa: E402, F403
