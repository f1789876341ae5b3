"""The released name of `recibo.asgi`."""

from recibo.asgi import application

__all__ = ["application"]
