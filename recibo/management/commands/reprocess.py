import sys
import time
from typing import Any

from django.conf import settings
from django.core.management import BaseCommand, CommandParser
from django.utils import timezone
from rich.progress import BarColumn, TextColumn

from dashboard.common import formats
from dashboard.common.tags import masked
from dashboard.reprocessings import text as words
from dashboard.runs.filters import RunFilter
from ingest.actions.audit import Actor
from ingest.actions.errors import ActionError
from ingest.actions.reasons import required_reason
from ingest.actions.reprocessing import control, selecting
from ingest.actions.reprocessing.obstacles import new_causes, obstacles
from ingest.models.reprocessings import Pause, Reprocessing, Stage
from ingest.models.runs import Run
from recibo.environment import positive
from recibo.management.progress import progress_bar

FILTERS = ("status", "handler", "of", "source", "external_id", "since", "until")
PATIENCE = 10  # Seconds for which it watches runs that cannot start.
LOG_EVERY = 10  # Seconds between lines of progress, when they go to a file.


class Command(BaseCommand):
    help = "Rerun failed runs, and show the progress. Ctrl-C stops only the watching."

    def add_arguments(self, parser: CommandParser) -> None:
        what = parser.add_mutually_exclusive_group(required=True)
        what.add_argument("--status", choices=["failed", "succeeded"], help="of the runs to rerun")
        for verb in ("watch", "pause", "resume", "cancel"):
            what.add_argument(f"--{verb}", type=positive, metavar="ID", help=f"{verb} this reprocessing")
        add = parser.add_argument
        add("--handler")
        add("--of", choices=["changes", "events"], help="only the runs of these (default: both)")
        add("--source")
        add("--external-id")
        add("--since", metavar="DAY", help="as 2026-12-31, in RECIBO_TIME_ZONE")
        add("--until", metavar="DAY")
        add("--reason", default="", help="required, for the audit record")
        add("--dry-run", action="store_true", help="show the preview, and rerun nothing")
        add("--trial", action="store_true", help=f"pause after the first {control.TRIAL}")
        add("--rate", type=float, help="runs a second (default: full speed)")

    def handle(self, *args: Any, **options: Any) -> None:
        timezone.activate(settings.RECIBO_TIME_ZONE)
        reprocessing = self.begin(options) if options["status"] else self.steer(options)
        if not reprocessing:
            return
        try:
            self.watch(reprocessing)
        finally:
            self.stdout.write(words.headline(reprocessing).text)
            for cause, count, example in new_causes(reprocessing):
                self.stdout.write(f"{count:>9,}  {masked(cause)} (run {example})")
            if reprocessing.skipped:
                self.stdout.write(f"Skipped, having changed since the preview: {reprocessing.skipped:,}.")
            if reprocessing.stage == Stage.RUNNING:
                self.stdout.write(f"It goes on without this command. See `recibo reprocess --watch {reprocessing.pk}`.")
            if reprocessing.stage == Stage.PAUSED:
                self.stdout.write(f"Go on with `recibo reprocess --resume {reprocessing.pk}`.")
        if reprocessing.paused_for == Pause.FAILURES and not options["pause"]:
            sys.exit(1)

    def begin(self, options: dict[str, Any]) -> Reprocessing | None:
        if not options["dry_run"]:
            required_reason(options["reason"])
        control.check_rate(options["rate"])
        selection = {name: options[name] for name in FILTERS if options[name] is not None}
        if blank := [name for name, value in selection.items() if not value.strip()]:  # An unset shell variable, say.
            raise ActionError(f"--{blank[0].replace('_', '-')} is empty. Leave it out if you mean all.")
        runs = RunFilter(selection, Run.objects.all()).checked()
        preview = selecting.select_runs(runs, selection, timezone.now())
        self.show(preview)
        if options["dry_run"] or not preview.total:
            self.stdout.write("Nothing was rerun.")
            preview.delete()
            return None
        started = control.start(
            Actor.cli(), preview, options["reason"], timezone.now(), options["rate"], options["trial"]
        )
        self.stdout.write(f"Reprocessing {started.pk}, started by {started.author}.")
        return started

    def steer(self, options: dict[str, Any]) -> Reprocessing:
        if any(options[name] for name in (*FILTERS, "dry_run", "trial")):
            raise ActionError(
                "Filters, --dry-run and --trial go with --status. A selection cannot change once it is frozen."
            )
        if options["rate"] is not None and not options["resume"]:
            raise ActionError("To change the rate, use --pause, and then --resume with --rate.")
        pk = options["watch"] or options["pause"] or options["resume"] or options["cancel"]
        if not (reprocessing := Reprocessing.objects.exclude(stage=Stage.PREVIEW).filter(pk=pk).first()):
            raise ActionError(f"There is no reprocessing {pk}.")
        if options["pause"]:
            control.pause(Actor.cli(), reprocessing)
        elif options["resume"]:
            rate = reprocessing.rate if options["rate"] is None else options["rate"]
            control.resume(Actor.cli(), reprocessing, timezone.now(), rate)
        elif options["cancel"]:
            control.cancel(Actor.cli(), reprocessing, timezone.now())
        return reprocessing

    def show(self, reprocessing: Reprocessing) -> None:
        rows = [
            ("Runs", f"{reprocessing.total:,}"),
            *((f"  {name}", f"{count:,}") for name, count in reprocessing.preview["handlers"]),
            ("Superseded", f"{reprocessing.preview['superseded']:,}"),
            *words.money(reprocessing),
            *((f"Left out: {why.lower()}", count) for why, count in words.left_out(reprocessing)),
        ]
        for label, value in rows:
            self.stdout.write(f"{label:<44} {value:>20}")
        for warning in words.warnings(reprocessing):
            self.stderr.write(f"Warning: {warning}")

    def watch(self, reprocessing: Reprocessing) -> None:
        columns = BarColumn(), TextColumn("{task.description}")
        unhindered_at = logged_at = time.monotonic()
        with progress_bar(*columns) as progress:
            task = progress.add_task("", total=reprocessing.total)
            while reprocessing.stage == Stage.RUNNING:
                reasons, held_up = obstacles(reprocessing, timezone.now())
                if not held_up:
                    unhindered_at = time.monotonic()
                elif time.monotonic() - unhindered_at > PATIENCE:
                    return self.stderr.write("\n".join(reasons))
                line = f"{reprocessing.ended:,} of {reprocessing.total:,}, {reprocessing.failed:,} failed again"
                if time_left := reprocessing.time_left(timezone.now()):
                    line += f", about {formats.duration(time_left)} left"
                progress.update(task, completed=reprocessing.ended, description=line)
                if progress.disable and time.monotonic() - logged_at > LOG_EVERY:
                    logged_at = time.monotonic()
                    self.stderr.write(line, style_func=str)
                time.sleep(0.25)
                reprocessing.refresh_from_db()
        return None
