"""The Compose file and the Kubernetes manifests keep up with the program. `.ci/run --all` checks their schemas."""

import re
from importlib.metadata import version

import pytest
import yaml

from recibo import cli
from tests.manual import ROOT

DEPLOY = ROOT / "deploy"
FILES = [DEPLOY / "Dockerfile", *DEPLOY.rglob("*.yaml"), ROOT / "docs/containers.md"]


def commands():
    services = yaml.safe_load((DEPLOY / "compose.yaml").read_text())["services"].values()
    yield from (service["command"] for service in services if service["image"].startswith("recibo:"))
    for manifest in sorted(DEPLOY.glob("kubernetes/*.yaml")):
        for found in yaml.safe_load_all(manifest.read_text()):
            if template := found.get("spec", {}).get("template"):
                yield template["spec"]["containers"][0]["args"]


@pytest.mark.parametrize("words", list(commands()), ids=" ".join)
def test_each_container_runs_a_command_that_exists(words):
    assert cli.parse(words[0], words[1:])


def test_the_image_has_this_version():
    assert {tag for file in FILES for tag in re.findall(r"recibo:(\d\S*)", file.read_text())} == {version("recibo")}
