"""A stand-in for Minha Konta's API, written from its documentation."""

from ingest.providers import Body, Book, Call, Reply, Row

ROOT = "/api/external"
CREDENTIALS = {"client_id": "cli_stand_in", "client_secret": "sk_of_the_stand_in"}
ROWS = {
    "pix.charge.paid": ("pix", "inbound", "settled"),
    "pix.payout.processing": ("pix", "outbound", "processing"),
    "pix.payout.held": ("pix", "outbound", "processing"),
    "pix.payout.confirmed": ("pix", "outbound", "settled"),
    "pix.payout.failed": ("pix", "outbound", "failed"),
    "tef.transfer.sent": ("tef", "outbound", "settled"),
    "tef.transfer.received": ("tef", "inbound", "settled"),
    "tef.transfer.failed": ("tef", "outbound", "failed"),
}
COPIED = ("transaction_id", "end_to_end_id", "external_id", "amount", "fee_amount", "counterparty_name")
FINDERS = {"/transactions": "transaction_id", "/transactions/e2e": "end_to_end_id", "/transactions/ref": "external_id"}


def record(book: Book, body: Body) -> None:
    time = body.get("paid_at") or body.get("completed_at") or body.get("created_at")
    if body.get("event_type") not in ROWS or not time:
        return
    type, direction, status = ROWS[body["event_type"]]
    earlier = book.get(key := f"{body.get('transaction_id') or body.get('end_to_end_id')} {direction}", {})
    if earlier.get("status", "processing") == "processing":
        book[key] = {name: body.get(name) for name in COPIED} | {
            "type": type,
            "direction": direction,
            "status": status,
            "created_at": earlier.get("created_at", time),
            "completed_at": None if status == "processing" else time,
        }


def serve(call: Call, rows: list[Row]) -> Reply:
    if call.headers.get("authorization") != "ApiKey {client_id}:{client_secret}".format(**CREDENTIALS):
        return 401, {"worked": False}
    rows, path = sorted(rows, key=lambda row: row["created_at"], reverse=True), call.path.removeprefix(ROOT)
    if path == "/statement":
        number, size = int(call.query.get("page", 1)), min(int(call.query.get("per_page", 20)), 100)
        listed = [row for row in rows if call.between(row["created_at"], "date_from", "date_to")]
        page, _total = call.page(listed, (number - 1) * size, size, "transaction_id")
        return 200, {"worked": True, "data": page, "page": number, "per_page": size}
    route, _, id = path.rpartition("/")
    found = next((row for row in rows if route in FINDERS and row[FINDERS[route]] == id), None)
    if not found or (route == "/transactions" and found["status"] == "failed"):
        return 404, {"worked": False}
    return 200, {"worked": True, "data": found}
