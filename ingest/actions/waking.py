from django.db import connection

CHANNEL = "recibo"


def wake() -> None:
    """Tell the workers, once this transaction commits, that there is work. If none hears, their timer finds it."""
    with connection.cursor() as cursor:
        cursor.execute(f"NOTIFY {CHANNEL}")
