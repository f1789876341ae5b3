"""What a program can depend on, one line for each thing offered. A release keeps its lines in `<version>.txt`."""

import argparse
import ast
import dataclasses
import inspect
import json
import re
from contextlib import redirect_stdout, suppress
from io import StringIO

from django.core.management import get_commands, load_command_class
from django.utils import timezone

from ingest import handlers
from ingest.actions.audit import Actor
from ingest.actions.forwarding.destinations import add_destination
from ingest.worker.attempts import attempt
from recibo import cli, settings, up
from tests.db.dashboard.routes import routes, token_client_of
from tests.harness.receiver import receiving
from tests.histories import make_source, pix, receive
from tests.runs import claim_due


def surface():
    """It needs a database, and leave to forward to 127.0.0.1."""
    client = token_client_of("admin")
    return {
        *(f"route /{route.pattern}" for route in routes()),
        *_commands(),
        *_settings(),
        *_handlers(),
        *_forward(),
        *_metrics(client.get("/metrics").content.decode()),
        *_api(client.get("/api/v1/schema").json()),
    }


def _commands():
    with redirect_stdout(StringIO()) as printed, suppress(SystemExit):
        up.main(["--help"])
    yield from (f"command up {flag}" for flag in re.findall(r"^  (--[\w-]+)", printed.getvalue(), re.MULTILINE))
    for name in cli.our_commands():
        yield from _arguments(f"command {name}", load_command_class(get_commands()[name], name).create_parser("", name))


def _arguments(command, parser):
    yield command
    positionals = [action for action in parser._actions if not action.option_strings]
    for action in parser._actions:
        if isinstance(action, argparse._SubParsersAction):
            for name, subparser in action.choices.items():
                yield from _arguments(f"{command} {name}", subparser)
            continue
        for name in set(action.option_strings or [f"<{positionals.index(action)}>"]) - cli.DJANGO_FLAGS:
            yield f"{command} {name}" + (" VALUE" if action.option_strings and action.nargs != 0 else "")
            yield from (f"{command} {name} {choice}" for choice in action.choices or ())


def _settings():
    for node in ast.walk(ast.parse(inspect.getsource(settings))):
        if isinstance(node, ast.Call) and ast.unparse(node.func) == "read":
            name, _parser, *default = map(ast.unparse, node.args)
            yield " ".join(["setting", name, *default])


def _handlers():
    for name in handlers.__all__:
        offered = getattr(handlers, name)
        yield f"handlers {name}"
        if dataclasses.is_dataclass(offered):  # A customer's tests may build one, so the order counts.
            yield from (f"handlers {name} {n} {field.name}" for n, field in enumerate(dataclasses.fields(offered)))
        elif inspect.isfunction(offered):
            for parameter in inspect.signature(offered).parameters.values():
                yield f"handlers {name} {parameter.replace(annotation=parameter.empty)}"


def _forward():
    with receiving() as receiver:
        add_destination(Actor.cli(), "erp", receiver.url, ["pix.*"], None)
        receive(make_source(), pix("pix.charge.paid"), at=timezone.now())
        for claim in claim_due():
            attempt(claim)
    [request] = receiver.requests
    body = json.loads(request.body)
    yield from (f"forward header {name}" for name in request.headers if name.startswith("webhook-"))
    for prefix, fields in (("", body), ("payment.", body["payment"])):
        yield from (f"forward {prefix}{name} {type(value).__name__}" for name, value in fields.items())


def _metrics(text):
    yield from (f"metric {name} {kind}" for name, kind in re.findall(r"^# TYPE (\S+) (\S+)", text, re.MULTILINE))
    for name, labels in re.findall(r"^(\w+)\{(.*)\}", text, re.MULTILINE):
        yield from (f"metric {name} by {label}" for label in re.findall(r'(\w+)="', labels))


def _api(schema):
    for path, methods in schema["paths"].items():
        for method, operation in methods.items():
            yield from (f"api {method} {path} {status}" for status in operation["responses"])
            yield from (f"api {method} {path} ?{one['name']}" for one in operation.get("parameters", ()))
    for name, component in schema["components"]["schemas"].items():
        for field, about in component.get("properties", {}).items():
            yield f"api {name}.{field} {about.get('type', '')}".strip()
            yield from (f"api {name}.{field} = {word}" for word in about.get("enum", ()))
