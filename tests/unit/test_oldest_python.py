"""Debian 12 has Python 3.11.2, which the other tests may never run on."""

import re

from tests.manual import ROOT

POSSESSIVE_GROUP = re.compile(r"(?<!\\)\)(?:[*+?]|\{+[\d,]+\}+)\+")


def test_no_pattern_repeats_a_group_possessively():
    """There `(?:ab)*+` keeps what a failed last round consumed. `(?>(?:ab)*)` means the same, and is matched right."""
    files = [file for package in ("recibo", "dashboard", "ingest") for file in ROOT.glob(f"{package}/**/*.py")]
    lines = [f"{file.name}: {line}" for file in files for line in file.read_text().splitlines()]
    assert list(filter(POSSESSIVE_GROUP.search, lines)) == []
