"""A stand-in for Wompi's API, written from its documentation."""

from ingest.providers import Body, Book, Call, Reply, Row

ROOT = "/v1"
CREDENTIALS = {"key": "prv_of_the_stand_in"}


def record(book: Book, body: Body) -> None:
    if (row := body["data"].get("transaction")) and "payoutId" not in row:
        book[row["id"]] = {"created_at": body["sent_at"]} | book.get(row["id"], {}) | row


def serve(call: Call, rows: list[Row]) -> Reply:
    if call.headers.get("authorization") != f"Bearer {CREDENTIALS['key']}":
        return 401, {"error": {"type": "INVALID_ACCESS_TOKEN"}}
    if call.path != f"{ROOT}/transactions":
        found = next((row for row in rows if call.path == f"{ROOT}/transactions/{row['id']}"), None)
        return (200, {"data": found}) if found else (404, {"error": {"type": "NOT_FOUND_ERROR"}})
    listed = [row for row in rows if call.between(row["created_at"], "from_date", "until_date")]
    listed = [row for row in listed if call.query.get("reference") in (None, row["reference"])]
    number, size = int(call.query.get("page", 1)), min(int(call.query.get("page_size", 50)), 200)
    return 200, {"data": call.page(listed, (number - 1) * size, size, "id")[0]}
