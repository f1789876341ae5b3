"""The product's settings, read from the tests' own environment and never from the developer's."""

from django.contrib.auth.hashers import PBKDF2PasswordHasher

from tests.harness.environment import isolate

isolate()

from recibo.settings import *  # noqa: E402, F403

PBKDF2PasswordHasher.iterations = 1  # A million take a third of a second. Real processes can still check these hashes.
