"""`recibo` and `python manage.py`: find the servers and the key, then run one of Django's management commands."""

import difflib
import gc
import os
import sys
from collections.abc import Callable
from importlib.metadata import version

import django
from django.core.exceptions import ImproperlyConfigured
from django.core.management import BaseCommand, call_command, get_commands, load_command_class
from django.db import InterfaceError, OperationalError, connections

from ingest.actions.errors import ActionError
from recibo import up
from recibo.embedded import StartupError
from recibo.embedded.folder import DataFolder, generate_key
from recibo.management import readiness

FAILED = 2  # Not 1, with which `reconcile` reports differences.
HIDDEN = {"demo"}
NEED_NO_SERVERS = {"check", "makemigrations", "spectacular"}
CHECK_FOR_THEMSELVES = {"backup", "doctor", "key", "migrate", "restore", "web", "worker"}
DJANGO_FLAGS = {"--version", "--verbosity", "--settings", "--pythonpath", "--traceback", "--no-color", "--force-color"}


def main() -> None:
    gc.set_threshold(50_000)  # Imports, batches and pages make that many objects, and next to no cycles.
    os.environ["DJANGO_SETTINGS_MODULE"] = "recibo.settings"
    if os.environ.get("RECIBO_HANDLERS"):
        sys.path.append(os.getcwd())
    try:
        dispatch(sys.argv[1:])
    except (ActionError, StartupError, ImproperlyConfigured) as error:
        fail(str(error))
    except (OperationalError, InterfaceError) as error:
        fail(readiness.describe_outage(error))
    except BrokenPipeError:  # As in `recibo ... | head`.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        sys.exit(FAILED)
    except OSError as error:
        fail(f"{error.filename}: {error.strerror}." if error.filename else str(error))
    except KeyboardInterrupt:
        sys.exit(130)


def dispatch(words: list[str]) -> None:
    match words:
        case [] | ["help" | "--help" | "-h"]:
            set_up_without_servers()
            print(overview())
        case ["--version"]:
            print(version("recibo"))
        case ["help", name]:
            dispatch([name, "--help"])
        case ["up", *arguments]:
            up.main(arguments)
        case [name, *arguments] if name in NEED_NO_SERVERS or {"--help", "-h"} & set(arguments):
            set_up_without_servers()
            parse(name, arguments)()
        case [name, *arguments]:
            run_on_servers(name, arguments)


def run_on_servers(name: str, arguments: list[str]) -> None:
    folder = DataFolder()
    followed = folder.host().get("settings", {})
    up.configure(folder, followed)
    run = parse(name, arguments)
    if folder.embeds_postgresql and followed.get("RECIBO_DEMO") == "1":
        up.progress("Using the demo's database, because `recibo up --demo` is running.")
    is_new = folder.embeds_postgresql and not (folder.path / "postgresql").exists()

    def prepare() -> None:
        if is_new:
            up.progress(f"DATABASE_URL is not set, so a new database was created in {folder.path}.")
        if is_new and name not in ("migrate", "restore"):
            call_command("migrate", verbosity=0, skip_checks=True)

    with folder.visit(name, prepare):
        if get_commands()[name] == "recibo" and name not in CHECK_FOR_THEMSELVES:
            readiness.require_ready()
        connections.close_all()  # Some commands fork.
        run()


def set_up_without_servers() -> None:
    nowhere = {"DATABASE_URL": "postgresql://%2Fdev%2Fnull/none", "REDIS_URL": "unix:///dev/null"}
    for name, value in {**nowhere, "RECIBO_SECRET_KEY": generate_key()}.items():
        os.environ[name] = os.environ.get(name) or value
    django.setup()


def parse(name: str, arguments: list[str]) -> Callable[[], None]:
    """The command, ready to run. A mistake in it is reported before any server is started."""
    if name not in get_commands():
        guesses = difflib.get_close_matches(name, ["up", *our_commands()], 1)
        fail(f"There is no command {name!r}. " + (f"Did you mean {guesses[0]}?" if guesses else "See `recibo --help`."))
    command = load_command_class(get_commands()[name], name)
    if get_commands()[name] == "recibo":
        command.requires_system_checks = []  # They import every page, which is slow.
        command.suppressed_base_arguments = DJANGO_FLAGS
    command._called_from_command_line = True  # type: ignore[attr-defined]
    command.create_parser("recibo", name).parse_args(arguments)
    return lambda: command.run_from_argv(["recibo", name, *arguments])


def our_commands() -> dict[str, BaseCommand]:
    names = sorted(name for name, app in get_commands().items() if app == "recibo" and name not in HIDDEN)
    return {name: load_command_class("recibo", name) for name in names}


def overview() -> str:
    summaries = {"up": up.HELP} | {name: command.help for name, command in our_commands().items()}
    lines = [f"  {name:<12}{summary.split('. ')[0].rstrip('.')}" for name, summary in summaries.items()]
    return "\n".join(["usage: recibo COMMAND ...", "", *lines, "", "`recibo COMMAND --help` says more about each."])


def fail(message: str) -> None:
    print(message, file=sys.stderr)
    sys.exit(FAILED)


if __name__ == "__main__":
    main()
