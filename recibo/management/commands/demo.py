from typing import Any

from django.conf import settings
from django.core.management import BaseCommand, CommandParser

from ingest.actions.errors import ActionError
from ingest.demo import traffic
from recibo.embedded.folder import DataFolder


class Command(BaseCommand):
    help = "Fill the demo, and keep a trickle going. `recibo up --demo` runs this."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("--url", required=True)

    def handle(self, *args: Any, url: str, **options: Any) -> None:
        if not settings.RECIBO_DEMO:
            raise ActionError("This installation is not the demo. Start that with `recibo up --demo`.")
        traffic.run(url, DataFolder().path)
