"""`recibo source set-api`."""

from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from django.utils import timezone

from ingest.actions.audit import Actor
from ingest.actions.lookups import access
from ingest.models.sources import Source
from recibo.management.secret_files import read_secret


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("name")
    parser.add_argument("--url", required=True, help="the API's address")
    parser.add_argument("--credentials-file", required=True, type=Path, help="holds id:secret, or the API key")
    parser.add_argument("--token-url", default="", help="where it differs from bank to bank")
    parser.add_argument("--certificate-file", type=Path, help="a client certificate and its key, in PEM")
    parser.add_argument("--test", action="store_true", help="then call the API, and exit 2 if that fails")


def set_api(source: Source, url: str, credentials_file: Path, certificate_file: Path | None, **options: Any) -> str:
    credentials = access.from_line(source, read_secret(credentials_file)) | {"token_url": options["token_url"]}
    if certificate_file:
        credentials["certificate"] = certificate_file.read_text(encoding="utf-8-sig", errors="replace")
    access.set_access(Actor.cli(), source, url, credentials, timezone.now())
    if not options["test"]:
        return "The credentials are saved, and not yet tested."
    access.try_access(Actor.cli(), source, timezone.now())
    return "The credentials are saved, and the provider's lists can be read."
