from typing import Any

from django.core.management import BaseCommand

from dashboard.management.readiness import require_ready
from ingest.entries.worker.supervisor import supervise


class Command(BaseCommand):
    help = "Read deliveries, run the handlers in RECIBO_HANDLERS, and do all other background work."

    def handle(self, *args: Any, **options: Any) -> None:
        supervise(require_ready)
