"""What a page or an action costs the database, in queries and rows."""

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext


@pytest.fixture
def new_tables(db):
    """Without the dead rows of earlier tests, which would be counted, and would sway the planner."""
    tables = ["delivery", "reading", "event", "payment", "identity", "term", "change", "run", "attempt"]
    with connection.cursor() as cursor:
        cursor.execute(f"TRUNCATE {', '.join(f'ingest_{table}' for table in tables)} CASCADE")


def queries(ask):
    with CaptureQueriesContext(connection) as captured:
        assert ask().status_code == 200
    return [query["sql"] for query in captured if query["sql"].startswith("SELECT")]


def rows_read(sql):
    def scanned(node):
        rows = (node["Actual Rows"] + node.get("Rows Removed by Filter", 0)) * node["Actual Loops"]
        compared = node.get("Rows Removed by Join Filter", 0) * node["Actual Loops"]
        return (rows if "Relation Name" in node else compared) + sum(map(scanned, node.get("Plans", [])))

    with connection.cursor() as cursor:
        cursor.execute(f"EXPLAIN (ANALYZE, TIMING OFF, FORMAT JSON) {sql}")
        return scanned(cursor.fetchone()[0][0]["Plan"])


def most_rows_read(act):
    """By any query of the action, if it were asked again now."""
    with CaptureQueriesContext(connection) as captured:
        act()
    reads = [query["sql"] for query in captured if query["sql"].startswith(("SELECT", "DECLARE"))]
    rows, sql = max((rows_read(sql), sql) for sql in reads)
    print(sql)  # pytest shows it if the test failed.
    return rows


def rows_read_so_far(*tables):
    """From these tables and their indexes, in this transaction."""
    read = """
        SELECT sum(pg_stat_get_xact_tuples_returned(oid)) FROM pg_class, unnest(%s::regclass[]) AS t
        WHERE oid = t OR oid IN (SELECT indexrelid FROM pg_index WHERE indrelid = t)
    """
    with connection.cursor() as cursor:
        return cursor.execute(read, [list(tables)]).fetchone()[0]
