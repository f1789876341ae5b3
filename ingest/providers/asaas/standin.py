"""A stand-in for Asaas's API, written from its documentation."""

from ingest.providers import Body, Book, Call, Reply, Row

ROOT = "/v3"
CREDENTIALS = {"key": "$aact_of_the_stand_in::0001"}
LISTS = {"/payments": ("payment", "paymentDate"), "/transfers": ("transfer", "dateCreated")}


def record(book: Book, body: Body) -> None:
    kind = "payment" if "payment" in body else "transfer"
    book[body[kind]["id"]] = body[kind] | {"object": kind, "deleted": body.get("event") == "PAYMENT_DELETED"}


def serve(call: Call, rows: list[Row]) -> Reply:
    if call.headers.get("access_token") != CREDENTIALS["key"] or "user-agent" not in call.headers:
        return 401, {"errors": [{"code": "invalid_access_token"}]}
    if (path := call.path.removeprefix(ROOT)) not in LISTS:
        found = next((row for row in rows if path == f"/{row['object']}s/{row['id']}"), None)
        return (200, found) if found else (404, {})
    kind, time = LISTS[path]
    listed = [row for row in reversed(rows) if row["object"] == kind]
    if f"{time}[ge]" in call.query:
        listed = [row for row in listed if call.between(row.get(time) or "", f"{time}[ge]", f"{time}[le]")]
    listed = [row for row in listed if call.query.get("externalReference") in (None, row.get("externalReference"))]
    offset, limit = int(call.query.get("offset", 0)), min(int(call.query.get("limit", 10)), 100)
    page, total = call.page(listed, offset, limit, "id")
    return 200, {"object": "list", "hasMore": offset + limit < total, "totalCount": total, "data": page}
