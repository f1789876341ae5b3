"""Receiving goes on, or says that it cannot, when the disk, Redis, senders or readers misbehave."""

import os
import socket
import subprocess
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress

import pytest
from django.db import connection

from tests.harness.waiting import wait_for
from tests.system.faults.traffic import Traffic

PAGES = ["/", "/events/", "/payments/", "/deliveries/", "/runs/", "/attention/", "/handlers/", "/sources/"]


@pytest.fixture
def small_disk(installation):
    """PostgreSQL's folder will be made on it."""
    disk = installation.folder / "disk"
    disk.mkdir()
    if subprocess.run(["mount", "-t", "tmpfs", "-o", "size=200m", "tmpfs", disk], capture_output=True).returncode:
        pytest.skip("Filling a disk needs the right to mount a small one.")
    yield disk
    subprocess.run(["umount", "--lazy", disk], check=True)


def test_a_full_disk(small_disk, isolated_installation):
    installation, postgresql = isolated_installation, isolated_installation.postgresql
    connection.close()
    postgresql.stop()
    subprocess.run(["mv", postgresql.data, small_disk], check=True)
    postgresql.data.symlink_to(small_disk / "postgresql")
    postgresql.start_and_wait()
    traffic = Traffic(installation)
    installation.start()
    with traffic.flowing():
        traffic.wait_for_more()
        with suppress(OSError), open(small_disk / "ballast", "wb", buffering=0) as ballast:
            while ballast.write(bytes(4096)):
                pass
        wait_for("a refusal", lambda: 503 in traffic.answers)
        assert installation.http.get("/healthz").status_code == 503
        os.unlink(small_disk / "ballast")
        if not postgresql.running:  # It stops if it cannot write its log of transactions.
            postgresql.start_and_wait()
        traffic.wait_for_more()
    traffic.audit()


def test_pages_open_while_redis_is_away(installation):
    traffic = Traffic(installation)
    installation.start()
    installation.sign_in("admin")
    with traffic.flowing():
        traffic.wait_for_more()
        with installation.frozen(installation.redis):
            assert {path: installation.http.get(path).status_code for path in PAGES} == dict.fromkeys(PAGES, 200)
    traffic.audit()


def test_slow_senders_an_endless_body_and_busy_readers_starve_nobody(installation):
    traffic, done = Traffic(installation), threading.Event()
    installation.start()
    installation.sign_in("admin")

    def begin(header):
        sender = socket.create_connection(("127.0.0.1", installation.port))
        sender.sendall(f"POST /webhooks/pix HTTP/1.1\r\nHost: 127.0.0.1\r\n{header}\r\n\r\n".encode())
        return sender

    def send_for_ever():
        while not done.wait(0.01):
            with suppress(ConnectionError), begin("Transfer-Encoding: chunked") as sender:
                while not done.is_set():
                    sender.sendall(b"1000\r\n" + bytes(4096) + b"\r\n")

    def browse(path):
        while not done.is_set():
            assert installation.http.get(path).status_code in (200, 503)

    with ExitStack() as slow, ThreadPoolExecutor(3 * len(PAGES) + 1) as pool, traffic.flowing():
        for _ in range(200):
            slow.enter_context(begin("Content-Length: 1000")).sendall(b"{")
        nuisances = [pool.submit(send_for_ever), *(pool.submit(browse, path) for path in 3 * PAGES)]
        try:
            assert traffic.next_answers(100) == {200}
        finally:
            done.set()
        for nuisance in nuisances:
            nuisance.result()
    traffic.audit()
