"""Unique 1 KB deliveries over 32 connections, workers stopped, beside the usual design, dj-stripe and pgbench."""

import base64
import json
import os
import re
import subprocess
import time
import uuid
from itertools import chain, count, cycle
from pathlib import Path

from cryptography.hazmat.primitives.asymmetric import rsa
from cryptography.hazmat.primitives.asymmetric.padding import PKCS1v15
from cryptography.hazmat.primitives.hashes import SHA256
from cryptography.hazmat.primitives.serialization import Encoding, PublicFormat

from ingest import testing
from ingest.actions import sources
from ingest.actions.audit import Actor
from ingest.endpoint import source_cache
from ingest.models.deliveries import Delivery
from ingest.models.sources import Source
from ingest.providers import PROVIDERS, encode
from ingest.rules import sending
from ingest.rules.signatures import sign
from recibo.embedded.ports import answers
from recibo.embedded.programs import program
from tests.benchmarks import bench
from tests.benchmarks.baselines import STRIPE_ENDPOINT
from tests.harness import wire

ROUNDS = 3
THREADS = (1, 2, 4, 16)  # A baseline gets whichever suits it best.
SCHEMES = ("apipix", "woovi", "asaas", "wompi", "standard-webhooks")
SCHEME_SECRET = "whsec_" + "0123456789abcdef" * 2
seeds = count(1)


def as_minha_konta(body):
    return body, wire.signed_headers("minhakonta", body)


def signed_samples(name):
    """A provider's own samples, padded to 1 KB and signed in its way: each body, its headers and its query."""
    for sample in chain.from_iterable(testing.samples(name).values()):
        body = encode(sample | {"padding": "x" * (1000 - len(encode(sample)))})
        body, sent = sending.signed(PROVIDERS[name], body, SCHEME_SECRET, int(time.time()), uuid.uuid4().hex)
        yield body, *sending.apart(sent)


def scheme_rates(installation, seconds, most_per_second):
    """Of each scheme but Minha Konta's, which Mono shares. Receiving looks for no duplicates, so the bodies repeat."""
    key = rsa.generate_private_key(65537, 1024)  # The size of Woovi's own, which is tried first and fails.
    pem = key.public_key().public_bytes(Encoding.PEM, PublicFormat.SubjectPublicKeyInfo).decode()
    for name in SCHEMES:
        sources.add_source(Actor.cli(), name, name, SCHEME_SECRET)
    Source.objects.filter(name="woovi").update(options={"public_keys": pem})
    time.sleep(source_cache.TRUST_SECONDS)

    def rate(name, requests):
        path, turns = f"/webhooks/{name}?{requests[0][2]}".removesuffix("?"), cycle(requests)
        return wrk(installation, path, lambda _: next(turns)[:2], seconds, most_per_second)["per_second"]

    def by_rsa(body):
        signature = base64.b64encode(key.sign(body, PKCS1v15(), SHA256())).decode()
        return body, {"Authorization": SCHEME_SECRET, "x-webhook-signature": signature}, ""

    rates = {name: rate(name, list(signed_samples(name))) for name in SCHEMES}
    return rates | {"woovi, by RSA": rate("woovi", [by_rsa(body) for body, *_ in signed_samples("woovi")])}


def as_stripe(body):
    """Of a type that dj-stripe stores without fetching anything, its cheapest."""
    event = {"id": f"evt_{uuid.uuid4().hex}", "object": "event", "type": "balance.available", "livemode": False}
    event |= {"api_version": "2020-08-27", "created": 1, "data": {"object": {"note": body.hex()[:820]}}}
    body, now = json.dumps(event).encode(), int(time.time())
    return body, {"Content-Type": "application/json", "Stripe-Signature": f"t={now},v1={sign(wire.SECRET, now, body)}"}


def wrk(server, path, signed, seconds, most_per_second, paced=0):
    requests = server.folder / "requests"
    with open(requests, "wb") as file:
        for body, headers in map(signed, bench.bodies(seconds * most_per_second, next(seeds))):
            lines = [f"POST {path} HTTP/1.1", "Host: 127.0.0.1", f"Content-Length: {len(body)}"]
            lines += [f"{name}: {value}" for name, value in headers.items()]
            file.write("\r\n".join([*lines, "", ""]).encode() + body + b"\0")
    bench.sql("CHECKPOINT")
    os.sync()  # Or the commits would share the disk with this file.
    script = Path(__file__).with_name("paced.lua" if paced else "load.lua")
    command = ["wrk", "-t1", "-c32", f"-d{seconds}s", "--timeout=30s", "-s", script, server.url, "--", requests]
    command.append(str(paced))
    result = json.loads(subprocess.run(command, capture_output=True, text=True, check=True).stdout.splitlines()[-1])
    assert not result.pop("errors")
    return result


def median(server, path, signed, seconds, rounds=ROUNDS):
    """A warm-up tells how many requests to prepare."""
    most = 3 * max(1000, wrk(server, path, signed, 1, 50_000)["per_second"])
    results = [wrk(server, path, signed, seconds, most) for _ in range(rounds)]
    return sorted(results, key=lambda result: result["per_second"])[rounds // 2]


def baseline(theirs, path, signed, seconds):
    def served(threads, seconds, rounds):
        server = theirs.spawn("serve", theirs.port, threads)
        theirs.wait_until(server, "the baseline", lambda: answers(theirs.url))
        result = median(theirs, path, signed, seconds, rounds)
        server.stop()
        return result | {"threads": threads}

    trials = [served(threads, max(1, seconds // 3), 1) for threads in THREADS]
    best = max(trials, key=lambda result: result["per_second"])["threads"]
    return served(best, seconds, ROUNDS)


def pgbench(installation, seconds):
    """The endpoint's insert, with a commit each."""
    delivery = Delivery.objects.latest("id")
    script = installation.file(
        "insert.sql",
        "WITH stored AS (INSERT INTO ingest_delivery (source_id, received_at, headers, body, verdict) VALUES"
        f" ({delivery.source_id}, now(), '{json.dumps(delivery.headers).replace(':', ': ')}',"
        f" '\\x{delivery.body.hex()}', 'verified') RETURNING id, source_id)"
        " INSERT INTO ingest_unread (delivery_id, source_id) SELECT id, source_id FROM stored",
    )
    command = [program("pgbench"), "-n", "-Mprepared", "-c32", f"-T{seconds}", "-f", script]
    output = subprocess.check_output([*command, installation.env["DATABASE_URL"]], text=True)
    return round(float(re.search(r"tps = ([\d.]+)", output)[1]))


def measure(scale=1):
    seconds = max(1, round(8 * scale))
    with bench.fresh() as installation:
        theirs = bench.baselines(installation)
        usual = baseline(theirs, "/usual", as_minha_konta, seconds)
        stripe = baseline(theirs, f"/stripe/webhook/{STRIPE_ENDPOINT}/", as_stripe, seconds)
        installation.redis.stop()
        installation.start_web(processes=2)
        ours = median(installation, "/webhooks/pix", as_minha_konta, seconds)
        assert Delivery.objects.count() > ours["answered"]
        limit = pgbench(installation, seconds)
        rates = scheme_rates(installation, seconds, 2 * max(1000, ours["per_second"]))
    return {
        "recibo": ours,
        "other schemes per second": rates,
        "usual design": usual,
        "dj-stripe": stripe,
        "pgbench per second": limit,
        "times the usual design": round(ours["per_second"] / usual["per_second"], 1),
        "times dj-stripe": round(ours["per_second"] / stripe["per_second"], 1),
        "share of pgbench": round(ours["per_second"] / limit, 2),
    }
