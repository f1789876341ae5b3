from pathlib import Path
from typing import Any

from django.core.management import BaseCommand, CommandParser

from ingest.worker.service import work
from recibo.management.readiness import require_ready


class Command(BaseCommand):
    help = "Read deliveries, run the handlers in RECIBO_HANDLERS, and do all other background work."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("--heartbeat-file", type=Path, help="touch this file every few seconds, for a probe")

    def handle(self, *args: Any, heartbeat_file: Path | None, **options: Any) -> None:
        work(require_ready, heartbeat_file)
