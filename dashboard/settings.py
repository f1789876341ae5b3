"""The released name of `recibo.settings`."""

from recibo.settings import *  # noqa: F403
