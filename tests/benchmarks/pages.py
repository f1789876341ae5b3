"""Every list, filter, search and trace, and the overview, at 200,000 events and at 2,000,000, each over a year.

At the larger size, someone who has one source is also compared with someone who has all.
"""

import secrets
import time
from random import Random
from statistics import median

import httpx
from django.conf import settings
from django.core.management import call_command

from ingest.actions import sources
from ingest.actions.audit import Actor
from ingest.actions.scopes import scope_named
from ingest.actions.tokens import add_token
from ingest.models.deliveries import Unread
from ingest.models.events import Event
from ingest.models.people import User
from ingest.scope import limited_to
from recibo.embedded.servers import database_url, redis_url
from tests import addresses
from tests.benchmarks import bench
from tests.db.dashboard.routes import client_of
from tests.harness import wire
from tests.harness.installation import Installation, orm_on

ROUNDS = 40
SLICES = 73  # Of five days.
# One run an event, of which one in 500 failed; and one delivery in 500 refused. The first source has its own handler.
HISTORY = """
INSERT INTO ingest_handler (name, patterns, retries, timeout, created_at)
VALUES ('benchmark', '{*}', 0, 30, now()), ('other', '{*}', 0, 30, now());
INSERT INTO ingest_run
    (event_id, handler_id, source_id, status, attempts, error, cause, created_at, started_at, finished_at)
SELECT id, least(source_id, 2), source_id, CASE WHEN failed THEN 'failed' ELSE 'succeeded' END, 1, error, error,
       received_at, received_at, received_at
FROM ingest_event, LATERAL (SELECT mod(id, 500) = 0 AS failed) AS f,
     LATERAL (SELECT CASE WHEN failed THEN 'RuntimeError: wallet is down' ELSE '' END AS error) AS e ORDER BY id;
INSERT INTO ingest_attempt (run_id, number, outcome, error, started_at, finished_at)
SELECT id, 1, replace(status, 'failed', 'error'), error, started_at, finished_at FROM ingest_run;
INSERT INTO ingest_delivery (source_id, received_at, headers, body, verdict, charge, allowance)
SELECT source_id, received_at, headers, body, 'mismatch', 1500, 'well_formed'
FROM ingest_delivery WHERE mod(id, 500) = 0
"""


def add_sources():
    """Gives the two that were busy so many days ago: `pix-2` took over from `former`, and `quiet` has been silent."""
    names = ("pix", "pix-2", "quiet", "former")
    pix, later, _quiet, former = (sources.add_source(Actor.cli(), name, "minhakonta", wire.SECRET) for name in names)
    return lambda ago: (pix, former if ago >= 290 else later)


def build(installation, count):
    """The deliveries are read by real workers. Runs are written directly, to save an hour."""
    call_command("migrate", verbosity=0)
    busy = add_sources()
    workers = [installation.start_worker() for _ in range(2)]
    for ago in reversed(range(SLICES)):
        for source in busy(5 * ago):
            bench.fill(source, -(-count // (2 * SLICES)), seed=f"{source} {ago}", days=5, ago=5 * ago)
        bench.seconds_until(lambda: Unread.objects.count() < 5000)
    bench.seconds_until(bench.drained)
    for worker in workers:
        worker.stop()
    bench.sql(HISTORY)
    bench.sql("VACUUM ANALYZE")


def bytes_per_event():
    tables = bench.sql("SELECT relname, pg_total_relation_size(relid) FROM pg_stat_user_tables ORDER BY 2 DESC")
    events = Event.objects.count()
    return {"all": sum(size for _, size in tables) // events} | {name: size // events for name, size in tables[:8]}


def milliseconds(http, address):
    started = time.perf_counter()
    if form := addresses.search_form(address):
        headers = {"Content-Type": "application/x-www-form-urlencoded", "X-CSRFToken": http.token}
        http.post("/search/", content=form, headers=headers, follow_redirects=True).raise_for_status()
    else:
        http.get(address).raise_for_status()
    return (time.perf_counter() - started) * 1000


def ready(installation):
    """Gives a browser that is signed in, and the words for each round."""
    installation.start_web()
    installation.sign_in("admin")
    installation.http.headers["Authorization"] = f"Bearer {installation.token}"
    installation.http.token = secrets.token_hex(16)
    installation.http.cookies.set(settings.CSRF_COOKIE_NAME, installation.http.token)
    dice, last = Random(1), addresses.last_pages()
    return installation.http, [addresses.words(dice) | last for _ in range(ROUNDS + 1)]


def limited(browser):
    """A second browser, whose admin and token have only the source `pix`, and words from that source."""
    scope = scope_named(["pix"])
    User.objects.create(username="limited", role="admin", scope=scope)
    http = httpx.Client(base_url=browser.base_url, timeout=browser.timeout, trust_env=False)
    http.headers["Authorization"] = f"Bearer {add_token(Actor.cli(), 'limited', 'admin', scope)}"
    http.token = browser.token
    http.cookies.update({name: cookie.value for name, cookie in client_of("limited").cookies.items()})
    http.cookies.set(settings.CSRF_COOKIE_NAME, http.token)
    with limited_to(scope):
        dice, last = Random(1), addresses.last_pages()
        return http, [addresses.words(dice) | last for _ in range(ROUNDS + 1)]


def compare(first, second, paths, turns):
    """The two take turns, so that noise falls on both."""
    found = {}
    for address in paths:
        rounds = [
            [milliseconds(http, address.format(**words[number])) for http, words in (first, second)]
            for number in range(turns + 1)
        ]
        before, after = (bench.percentile(times, 0.95) for times in zip(*rounds[1:], strict=True))
        usual, now = map(median, zip(*rounds[1:], strict=True))  # Tells growth from one stall of the machine.
        found[address] = (round(after / before, 2), f"{before:.0f} ms, then {after:.0f} ms (median x{now / usual:.2f})")
    return {address: f"{times}: x{ratio}" for address, (ratio, times) in sorted(found.items(), key=lambda it: it[1])}


def measure(scale=1):
    with bench.fresh() as servers:
        browsers = []
        for number, (name, count) in enumerate({"small": 200_000, "large": 2_000_000}.items(), 1):
            servers.postgresql.create_database(name)
            urls = {"DATABASE_URL": database_url(servers.folder, name), "REDIS_URL": redis_url(servers.folder, number)}
            installation = Installation(servers.folder, servers.env | urls)
            installation.children = servers.children  # So that they are stopped together.
            with orm_on(NAME=name):
                build(installation, round(count * scale))
                browsers.append(ready(installation))
                stored = bytes_per_event()
        with orm_on(NAME="large"):
            scoped, words = limited(whole := browsers[-1][0])
        turns = ROUNDS if scale >= 1 else ROUNDS // 2  # With fewer, p95 would be the slowest one.
        return {
            "p95": compare(*browsers, addresses.ADDRESSES, turns),
            "p95 with every source, then with one": compare((whole, words), (scoped, words), addresses.OF_PIX, turns),
            "bytes per event": stored,
        }
