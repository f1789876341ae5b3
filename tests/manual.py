"""The examples in the README and docs/, and a way to run them."""

import os
import re
import subprocess
import sys
from pathlib import Path

from tests.harness.waiting import PATIENCE

ROOT = Path(__file__).parents[1]


def examples(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", (ROOT / page).read_text(), re.DOTALL | re.MULTILINE)


def follow(installation, script):
    """Run an example in a shell that has this installation's `recibo`, and give what it prints."""
    path = f"{Path(sys.prefix, 'bin')}:{os.environ['PATH']}"
    done = subprocess.run(
        ["bash", "-ec", script.replace("http://127.0.0.1:8000", installation.url)],
        env=installation.env | {"PATH": path, "no_proxy": "127.0.0.1"},
        cwd=installation.folder,
        capture_output=True,
        text=True,
        timeout=PATIENCE,
    )
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout
