"""Looks up what else was paid under some references, at a cost that does not grow with how often they were paid."""

from collections.abc import Collection
from typing import Any

import orjson
from django.db import connection

from ingest.models.sources import Source
from ingest.rules.batch import StoredPayment
from ingest.rules.paid_twice import KEPT, Namesakes, Reference

# The range and its order keep each probe on the external_id's index, also when most payments share one id.
# A mark comes back as a row with no id.
_FIND = """
SELECT found.id, NULL, wanted.kind, found.state, wanted.external_id, found.flags
FROM json_to_recordset(%(wanted)s) AS wanted (kind text, external_id text), LATERAL (
    (SELECT NULL::bigint, '', NULL FROM ingest_paidmanytimes
     WHERE source_id = %(source)s AND external_id IN (wanted.external_id, '') AND kind = wanted.kind AND in_force)
    UNION ALL
    (SELECT id, state, flags FROM (
        SELECT id, source_id, kind, state, flags FROM ingest_payment
        WHERE standing AND external_id BETWEEN wanted.external_id AND wanted.external_id
        ORDER BY external_id OFFSET 0
     ) AS named
     WHERE source_id = %(source)s AND kind = wanted.kind AND state = ANY(%(kept)s) AND id <> ALL(%(apart)s::bigint[]))
    LIMIT 2
) AS found (id, state, flags)
"""


def find(source: Source, apart_from: Collection[int], references: Collection[Reference]) -> Namesakes:
    if not references:
        return Namesakes()
    values: dict[str, Any] = {
        "wanted": orjson.dumps([{"kind": kind, "external_id": name} for kind, name in references]).decode(),
        "source": source.pk,
        "kept": [state.value for state in KEPT],
        "apart": "{" + ",".join(map(str, apart_from)) + "}",
    }
    with connection.cursor() as cursor:
        cursor.execute(_FIND.strip(), values)
        rows = [StoredPayment(*row) for row in cursor.fetchall()]
    return Namesakes([row for row in rows if row.id], {(row.kind, row.external_id or "") for row in rows if not row.id})
