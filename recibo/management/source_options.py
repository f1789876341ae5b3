"""`--option NAME=TEXT`, for the settings that a source's provider defines."""

from pathlib import Path

from django.core.management import CommandParser

from ingest.actions.errors import ActionError


def add_argument(parser: CommandParser, required: bool) -> None:
    explanation = "a setting of its provider; NAME=@FILE reads a file, and NAME= removes it; repeatable"
    parser.add_argument(
        "--option", action="append", default=[], required=required, metavar="NAME=TEXT", help=explanation
    )


def read(flags: list[str]) -> dict[str, str]:
    options = {}
    for name, equals, text in (flag.partition("=") for flag in flags):
        if not equals:
            raise ActionError(f"Write an option as NAME=TEXT, not as {name!r}.")
        try:
            options[name] = Path(text[1:]).read_text(encoding="utf-8-sig") if text.startswith("@") else text
        except UnicodeDecodeError:
            raise ActionError(f"{text[1:]} is not UTF-8 text. Save it as UTF-8.") from None
    return options
