"""uv run --group benchmark python -m tests.benchmarks [NAME...] [--scale 0.1]

Each benchmark builds its own data on servers of its own, with fsync on. It needs wrk on PATH.
"""

import argparse
import os
from importlib import import_module

import django
from rich.console import Console

NAMES = [
    "receiving",
    "working",
    "flowing",
    "release",
    "pages",
    "memory",
    "reprocessing",
    "reconciliation",
    "importing",
    "shapes",
    "erasure",
]

parser = argparse.ArgumentParser(usage=__doc__)
parser.add_argument("names", nargs="*", metavar="NAME", help=", ".join(NAMES))
parser.add_argument("--scale", type=float, default=1, help="multiplies every size and duration")
arguments = parser.parse_args()
if unknown := set(arguments.names) - set(NAMES):
    parser.error(f"no benchmark is named {', '.join(unknown)}")

os.environ["DJANGO_SETTINGS_MODULE"] = "tests.settings"
django.setup()
for name in arguments.names or NAMES:
    Console().print_json(data={name: import_module(f"tests.benchmarks.{name}").measure(arguments.scale)}, default=str)
