"""A stand-in for Mono's Banking and Bre-B APIs, written from their documentation."""

from math import ceil

from ingest.providers import Body, Book, Call, Reply, Row, parse

ROOT = ""
CREDENTIALS = {"key": "key_of_the_stand_in"}
BREB_CREDENTIALS = {"client_id": "stand-in", "client_secret": "secret_of_the_stand_in"}
# For each path: the prefix of its rows' ids, the list's key, the time that it filters by, and its other filters.
LISTS = {
    "/v1/transfers": ("trn_", "transfers", "inserted_at", ("id", "external_id")),
    "/v1/collection_intents": ("cint_", "collection_intents", "", ()),
    "/api/v1/outgoing_transfers": ("bbot_", "outgoing_transfers", "transaction_at", ("external_id",)),
    "/api/v1/collections/attempts": ("bbcolat_", "attempts", "inserted_at", ("end_to_end_id",)),
}


def record(book: Book, body: Body) -> None:
    row = body["event"]["data"]
    if row["updated_at"] >= book.get(row["id"], row)["updated_at"]:
        book[row["id"]] = {"transaction_at": row["inserted_at"], "external_id": row.get("entity_id")} | row


def serve(call: Call, rows: list[Row]) -> Reply:
    if (call.method, call.path) == ("POST", "/api/v1/oauth/token"):
        if parse(call.body.encode()) != {
            "grant_type": "client_credentials",
            **BREB_CREDENTIALS,
        }:
            return 401, {"error": "invalid_client"}
        return 200, {"access_token": call.token, "token_type": "Bearer", "expires_in": 3600}
    token = call.token if call.path.startswith("/api/") else CREDENTIALS["key"]
    if call.headers.get("authorization") != f"Bearer {token}":
        return 401, {"code": "401 Unauthorized"}
    if call.path not in LISTS:
        route, _, id = call.path.rpartition("/")
        found = next((row for row in rows if route in LISTS and row["id"] == id), None)
        return (200, found) if found else (404, {"code": "404 Not Found"})
    prefix, key, time, filters = LISTS[call.path]
    listed = [
        row
        for row in rows
        if row["id"].startswith(prefix)
        and (not time or call.between(row[time], f"{time}[from]", f"{time}[until]"))
        and all(row.get(name) == call.query[name] for name in filters if name in call.query)
    ]
    number, size = int(call.query.get("page_number", 1)), int(call.query.get("page_size", 10))
    if not 10 <= size <= 500:
        return 400, {"code": "400 Bad Request"}
    page, total = call.page(listed, (number - 1) * size, size, "id")
    return 200, {key: page, "pagination": {"page_number": number, "total_pages": ceil(total / size)}}
