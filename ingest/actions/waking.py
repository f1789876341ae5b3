from django.db import connection

CHANNEL = "recibo"
# Topics, for what is announced many times a second. A notification with none wakes every process.
DELIVERIES, RUNS = "deliveries", "runs"


def wake(topic: str = "") -> None:
    """Tell the workers, once this transaction commits, that there is work. If none hears, their timer finds it."""
    with connection.cursor() as cursor:
        cursor.execute(f"NOTIFY {CHANNEL}, '{topic}'")
