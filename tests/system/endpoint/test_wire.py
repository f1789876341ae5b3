"""What only the real HTTP server can show."""

import socket

from ingest.actions import sources
from ingest.actions.audit import Actor
from ingest.models.deliveries import Delivery
from tests.harness import wire
from tests.system.endpoint import raw

PATH = "/webhooks/konta"
CHUNKED = {"Transfer-Encoding": "chunked"}


def test_bodies_with_a_length_or_chunked_whole_or_cut_short(installation):
    sources.add_source(Actor.cli(), "konta", "minhakonta", wire.SECRET)
    installation.start_web()
    installation.redis.stop()  # The endpoint never waits for it.

    def answer(request):
        with raw.connect(installation.port) as connection:
            return raw.status(connection, request)

    def signed(body):
        return wire.signed_headers("minhakonta", body)

    # Each is signed over just the part that comes, so only its framing shows that it is short.
    for cut_short in (
        raw.head(PATH, signed(b"cut") | {"Content-Length": 10}) + b"cut",
        raw.head(PATH, signed(b"cut") | CHUNKED) + raw.chunks(b"cut"),
        raw.head(PATH, signed(b"cut") | CHUNKED) + b"a\r\ncut",
        raw.head(PATH, signed(b"cut") | CHUNKED) + raw.chunks(b"cut") + b"not a size\r\n",
    ):
        with raw.connect(installation.port) as connection:
            connection.sendall(cut_short)
            connection.shutdown(socket.SHUT_WR)
            assert not connection.recv(100).startswith((b"HTTP/1.1 200", b"HTTP/1.1 401"))

    largest = bytes(range(256)) * 4096
    assert answer(raw.post(PATH + "/?a=1", signed(b"slash") | {"X-Latin": "\xe7\xff"}, b"slash")) == 200
    assert answer(raw.head(PATH, signed(b"in parts") | CHUNKED) + raw.chunks(b"in", b" ", b"parts", b"")) == 200
    assert answer(raw.head(PATH, signed(b""))) == 200
    assert answer(raw.post(PATH, signed(largest), largest)) == 200
    assert answer(raw.head(PATH, signed(largest) | CHUNKED) + raw.chunks(largest, b"")) == 200
    assert answer(raw.head(PATH, {"Content-Length": len(largest) + 1})) == 413
    assert answer(raw.head(PATH, CHUNKED) + raw.chunks(largest, b"x")) == 413
    assert answer(raw.head(PATH, {}, "GET")) == 405
    assert answer(raw.post("/webhooks/%00%ff", {}, b"")) == 404

    stored = Delivery.objects.order_by("id").values_list("body", flat=True)
    assert list(map(bytes, stored)) == [b"slash", b"in parts", b"", largest, largest]
    assert wire.SECRET not in installation.log and "Traceback" not in installation.log
