from argparse import ArgumentTypeError
from random import Random, randrange
from typing import Any
from urllib.parse import urlsplit

from django.conf import settings
from django.core.management import BaseCommand, CommandParser
from django.utils import timezone

from ingest.actions import sources
from ingest.actions.audit import Actor, record
from ingest.actions.errors import ActionError
from ingest.demo.simulator.histories import Teller
from ingest.demo.simulator.posts import Disorder
from ingest.demo.simulator.sender import Sender
from ingest.providers import situations
from recibo.embedded.ports import answers
from recibo.environment import positive


def share(text: str) -> float:
    if not 0 <= float(text) <= 1:
        raise ArgumentTypeError("write a share from 0 to 1, such as 0.05")
    return float(text)


class Command(BaseCommand):
    help = "Send made-up, signed payments to a source of this installation."

    def add_arguments(self, parser: CommandParser) -> None:
        add = parser.add_argument
        add("source")
        add("--count", type=positive, default=100, help="histories, most of them one payment (default: %(default)s)")
        add("--rate", type=positive, default=20, help="deliveries a second (default: %(default)s)")
        add("--seed", type=int, help="repeats the same people, amounts and outcomes, under new ids")
        add("--duplicates", type=share, default=Disorder.duplicates, help="share of events (default: %(default)s)")
        add("--reordering", type=share, default=Disorder.reordering, help="share of histories (default: %(default)s)")
        add(
            "--bad-signatures",
            type=share,
            default=Disorder.bad_signatures,
            help="share of events (default: %(default)s)",
        )
        add("--port", type=positive, help="of the web server on this machine (default: that of `recibo up`)")
        add(
            "--outside-demo", action="store_true", help="store made-up payments for good, and run your handlers on them"
        )

    def handle(self, *args: Any, count: int, rate: int, seed: int | None, port: int | None, **options: Any) -> None:
        source = sources.named(options["source"])
        if not (settings.RECIBO_DEMO or options["outside_demo"]):
            raise ActionError(
                "This installation is not the demo. Made-up payments would stay in it for good, and your handlers and "
                "destinations would act on them. If it is only for testing, add --outside-demo."
            )
        if not situations(source.provider):
            raise ActionError(f"The simulator knows no histories of {source.rules.label}.")
        if not (port := port or urlsplit(settings.RECIBO_URL).port) or port > 65535:
            raise ActionError("Give the --port of this installation's web server.")
        if not answers(url := f"http://127.0.0.1:{port}"):
            raise ActionError(f"No web server answers at {url}. Start one, or give its --port.")
        seed = randrange(10**6) if seed is None else seed
        sender, teller = Sender(source), Teller(source.provider, seed, timezone.now())
        disorder = Disorder(options["duplicates"], options["reordering"], options["bad_signatures"])
        record(Actor.cli(), "source.simulate", source, count=count, seed=seed)
        self.stdout.write(f"Sending {count:,} histories to {url}{source.path}, with seed {seed}.")
        histories = (teller.draw(timezone.now()) for _ in range(count))
        sender.send_all(url, disorder.posts(histories, Random(seed)), rate)
        counts = sender.counts
        self.stdout.write(
            f"{counts['acknowledged']:,} deliveries acknowledged, {counts['refused']:,} refused for a bad signature, "
            f"{counts['retried']:,} retried."
        )
