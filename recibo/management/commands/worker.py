from typing import Any

from django.core.management import BaseCommand

from ingest.worker.service import work
from recibo.management.readiness import require_ready


class Command(BaseCommand):
    help = "Read deliveries, run the handlers in RECIBO_HANDLERS, and do all other background work."

    def handle(self, *args: Any, **options: Any) -> None:
        work(require_ready)
