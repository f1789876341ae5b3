"""Secrets reach commands in files, which keeps them out of the shell's history and the list of processes."""

from pathlib import Path

from ingest.actions.errors import ActionError

STDIN = Path("/dev/stdin")


def read_secret(file: Path) -> str:
    try:
        # In a container the pipe may be root's, and then an ordinary user cannot open it again by its name.
        with open(0 if file == STDIN else file, encoding="utf-8-sig", closefd=file != STDIN) as opened:
            secret = opened.read().removesuffix("\n")
    except UnicodeDecodeError:
        raise ActionError(f"{file} is not UTF-8 text. Save it as UTF-8.") from None
    if "\n" in secret or "\0" in secret:
        raise ActionError(f"{file} must hold the secret alone, on one line.")
    return secret
