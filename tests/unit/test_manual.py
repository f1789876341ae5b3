"""The links and the command lines of the README and docs/."""

import re
import shlex
from contextlib import nullcontext

import pytest

from recibo import cli, up
from tests.manual import ROOT, examples

PAGES = ["README.md", *sorted(f"docs/{page.name}" for page in ROOT.glob("docs/*.md"))]
PROVIDER_PAGES = sorted(str(page.relative_to(ROOT)) for page in ROOT.glob("docs/providers/*.md"))


def prose(path):
    return re.sub(r"^```.*?^```", "", path.read_text(), flags=re.DOTALL | re.MULTILINE)


def anchors(path):
    headings = re.findall(r"^#+ (.*)", prose(path), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def command_lines(page):
    """Where the text only names a command, it stands for that command's help."""
    typed = re.findall(r"(?:^|&& |\| |\$\(|uv run |=\w+ )recibo ([a-z][^)\n]*)", "".join(examples(page, "sh")), re.M)
    named = re.findall(r"`(?:uv run )?recibo ([a-z][^`]*)`", prose(ROOT / page))
    return typed + [line if " --" in line else f"{line} --help" for line in named]


@pytest.mark.parametrize("page", PAGES + PROVIDER_PAGES)
def test_links_lead_somewhere(page):
    broken = []
    for name, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose(ROOT / page)):
        target = (ROOT / page).parent / name if name else ROOT / page
        if not target.exists() or (anchor and anchor not in anchors(target)):
            broken.append((name, anchor))
    assert broken == []


def test_the_readme_lists_every_page():
    assert [page for page in PAGES[1:] if f"]({page}) |" not in prose(ROOT / "README.md")] == []


@pytest.mark.parametrize("line", sorted({line for page in PAGES + PROVIDER_PAGES for line in command_lines(page)}))
def test_the_parser_accepts(line, monkeypatch):
    monkeypatch.setattr(up, "run", lambda host, port, demo: None)
    monkeypatch.setattr(up, "until_stopped", nullcontext)
    name, *arguments = shlex.split(re.sub(r"[][]", "", line), comments=True)
    try:
        up.main(arguments) if name == "up" else cli.parse(name, arguments)
    except SystemExit as ended:
        assert not ended.code
