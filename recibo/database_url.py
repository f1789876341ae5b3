"""Reads the URL of a PostgreSQL database, which may name several hosts, into Django's settings."""

import re
from typing import Any
from urllib.parse import unquote, urlsplit

import dj_database_url

NOTICING_OUTAGES = {"connect_timeout": 5, "keepalives_idle": 10, "keepalives_interval": 5, "tcp_user_timeout": 30_000}
_HOST_LIST = re.compile(r"(\w+://(?:[^/?]*@)?)([^/?@]*,[^/?@]*)([/?].*|)")


def parse(url: str) -> dict[str, Any]:
    several = _HOST_LIST.fullmatch(url)
    database: dict[str, Any] = {**dj_database_url.parse(several.expand(r"\1host\3") if several else url)}
    if several:
        addresses = [urlsplit(f"//{address}") for address in several[2].split(",")]
        if not all(address.hostname for address in addresses):
            raise ValueError("write its hosts as HOST:PORT,HOST:PORT")
        database["HOST"] = ",".join(unquote(address.hostname or "") for address in addresses)
        # A port after the last host alone is every host's.
        database["PORT"] = ",".join(str(address.port or addresses[-1].port or "") for address in addresses)
    options = NOTICING_OUTAGES | database.get("OPTIONS", {})
    if "," in str(database["HOST"] or options.get("host")):
        options.setdefault("target_session_attrs", "read-write")  # Or a standby that is listed first would be kept.
    return database | {"ENGINE": "ingest.backend", "CONN_HEALTH_CHECKS": True, "OPTIONS": options}
