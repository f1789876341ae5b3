import os
import resource
import signal
from contextlib import suppress
from typing import Any

from django.core.management import BaseCommand, CommandParser
from django.db import OperationalError, connections
from granian import Granian
from granian.constants import HTTPModes, Interfaces
from granian.log import LogLevels

from recibo.embedded.children import stop_with_parent
from recibo.embedded.ports import add_address_arguments, free_address, local_url
from recibo.environment import positive
from recibo.management.readiness import describe_outage, require_ready

CONNECTIONS = 8192  # For each process: so many that slow senders cannot take them all.


class Command(BaseCommand):
    help = "Receive webhooks, and serve the dashboard and the API."

    def add_arguments(self, parser: CommandParser) -> None:
        add_address_arguments(parser)
        parser.add_argument(
            "--processes", type=positive, default=min(os.cpu_count() or 1, 4), help="default: one a core, up to 4"
        )

    def handle(self, *args: Any, host: str, port: int, processes: int, **options: Any) -> None:
        address = free_address(host, port)
        try:
            require_ready()
        except OperationalError as error:
            self.stderr.write(f"{describe_outage(error)} Deliveries are answered 503 until it is back.")
        connections.close_all()  # The processes are forked.
        _, most_files = resource.getrlimit(resource.RLIMIT_NOFILE)
        with suppress(ValueError):
            resource.setrlimit(resource.RLIMIT_NOFILE, (most_files, most_files))
        self.stderr.write(f"Listening on {local_url(host, port)}", style_func=str)
        Granian(
            "recibo.asgi:application",
            address=address,
            port=port,
            interface=Interfaces.ASGINL,
            http=HTTPModes.http1,
            websockets=False,
            workers=processes,
            backlog=4096,
            backpressure=CONNECTIONS,
            respawn_failed_workers=True,
            workers_kill_timeout=5,
            log_level=LogLevels.error,
            log_access=False,  # Query strings can hold document numbers.
        ).serve(target_loader=load_application, wrap_loader=False)


def load_application() -> Any:
    stop_with_parent(signal.SIGKILL)  # An orphan would keep the port.
    from recibo.asgi import application

    return application
