"""A stand-in for Woovi's API, written from its documentation."""

from ingest.providers import Body, Book, Call, Reply, Row

ROOT = ""
CREDENTIALS = {"key": "QXBwSUQgb2YgdGhlIHN0YW5kLWlu"}


def record(book: Book, body: Body) -> None:
    if payment := body.get("payment"):
        book[payment["correlationID"]] = {key: body[key] for key in ("payment", "transaction") if key in body}
    if pix := body.get("pix") or body.get("transaction") or body.get("refundTransaction"):
        book[pix["endToEndId"]] = pix | {key: body[key] for key in ("charge", "pixQrCode") if body.get(key)}


def serve(call: Call, rows: list[Row]) -> Reply:
    if call.headers.get("authorization") != CREDENTIALS["key"]:
        return 401, {"errors": [{"message": "appID inválido"}]}
    transactions = [row for row in rows if "payment" not in row]
    if call.path == "/api/v1/transaction":
        skip, limit = int(call.query.get("skip", 0)), min(int(call.query.get("limit", 100)), 100)
        listed = [row for row in transactions if call.between(row["time"], "start", "end")]
        page, total = call.page(listed, skip, limit, "endToEndId")
        return 200, {"transactions": page, "pageInfo": {"skip": skip, "hasNextPage": skip + limit < total}}
    found = {f"/api/v1/transaction/{row['endToEndId']}": {"transaction": row} for row in transactions}
    found |= {f"/api/v1/payment/{row['payment']['correlationID']}": row for row in rows if "payment" in row}
    return (200, found[call.path]) if call.path in found else (400, {"error": "Not found"})
