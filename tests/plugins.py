"""The provider of docs/writing-a-provider.md, and plug-ins made from it."""

import os
import re
import time
from pathlib import Path

GUIDE = re.search(r"```python\n(.*?)```", (Path(__file__).parents[1] / "docs/writing-a-provider.md").read_text(), re.S)[
    1
]
exec(GUIDE, guide := {"__name__": __name__})
Tucano = guide["Tucano"]


class Moody(Tucano):
    """Takes a token, and misbehaves as a body asks: `{"verify": "spin"}`, or "split", or "describe"."""

    name = label = "moody"
    tokens = ("?key", "Authorization")
    suffixes = ("/hook",)
    covers = ()
    when_silent = "Moody pauses its queue."

    def sign(self, body, secret, timestamp, event_id):
        return {"?key": secret}

    def verify(self, request, secret):
        if mood := re.search(rb'"verify": ?"(\w+)"', request.body):
            misbehave(mood[1].decode(), secret)
        if not {"?key", "authorization"} & request.headers.keys():
            return "missing"
        passes = request.carries("?key", secret) or request.carries("Authorization", f"Bearer {secret}")
        return "verified" if passes else "mismatch"

    def split(self, payload):
        misbehave(payload.get("split"))
        return super().split(payload)

    def identify(self, payload, headers):
        return str(payload.get("checksum", ""))

    def describe(self, event, fields):
        misbehave(fields.payload.get("describe"))
        return super().describe(event, fields)


def misbehave(mood, secret=""):
    if os.environ.get("MOODY_IS_MENDED"):
        return
    if mood == "raise":
        raise ValueError(f"in no mood for {secret}")
    if mood == "die":
        os._exit(1)
    if mood == "sleep":
        time.sleep(600)
    while mood == "spin":
        pass


def install(folder, **entry_points):
    """What pip leaves of a package that has these entry points."""
    (info := folder / "plugins-1.dist-info").mkdir()
    (info / "METADATA").write_text("Metadata-Version: 2.1\nName: plugins\nVersion: 1\n")
    lines = [f"{name} = {value}" for name, value in entry_points.items()]
    (info / "entry_points.txt").write_text("\n".join(["[recibo.providers]", *lines]))
