"""Requests that an HTTP client would refuse to write."""

import socket
from contextlib import suppress
from http.client import HTTPResponse

from tests.harness.waiting import PATIENCE


def head(path, headers, method="POST"):
    lines = [f"{method} {path} HTTP/1.1", "Host: localhost", *(f"{name}: {value}" for name, value in headers.items())]
    return "\r\n".join([*lines, "", ""]).encode("latin-1")


def post(path, headers, body):
    return head(path, headers | {"Content-Length": len(body)}) + body


def chunks(*parts):
    return b"".join(b"%x\r\n%s\r\n" % (len(part), part) for part in parts)


def connect(port):
    return socket.create_connection(("127.0.0.1", port), PATIENCE)


def status(connection, request=b""):
    with suppress(ConnectionError):  # The answer may come before all is sent.
        connection.sendall(request)
    with HTTPResponse(connection) as answer:
        answer.begin()
        answer.read()
        return answer.status
