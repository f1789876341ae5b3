"""Secrets reach commands in files, which keeps them out of the shell's history and the list of processes."""

from pathlib import Path

from ingest.actions.errors import ActionError


def read_secret(file: Path) -> str:
    try:
        secret = file.read_text(encoding="utf-8-sig").removesuffix("\n")
    except UnicodeDecodeError:
        raise ActionError(f"{file} is not UTF-8 text. Save it as UTF-8.") from None
    if "\n" in secret or "\0" in secret:
        raise ActionError(f"{file} must hold the secret alone, on one line.")
    return secret
