"""Runs the commands in the manual's console blocks, and compares what they print with what it shows."""

import io
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from bsdetector.cli import display
from bsdetector.cli.main import main

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
WALK_THROUGH = ROOT / "docs/walkthrough.md"


def steps(page):
    """Each command of the page's console blocks, with the output under it."""
    blocks = re.findall(r"```console\n(.*?)```", page.read_text("utf-8"), re.DOTALL)
    return [step.partition("\n")[::2] for block in blocks for step in re.split(r"(?m)^\$ ", block)[1:]]


class Terminal(io.TextIOWrapper):
    def isatty(self):
        return True


def run(command, monkeypatch):
    """What a terminal would show. The `bsdetector` at the end of a pipe runs in this process."""
    if command.startswith("export "):
        monkeypatch.setenv(*shlex.split(command)[1].split("=", 1))
        return ""
    before, _, arguments = command.partition("bsdetector ")
    piped = subprocess.check_output(before.rstrip("| "), shell=True) if before else b""
    if not arguments:
        return piped.decode()
    screen = Terminal(io.BytesIO(), "utf-8", write_through=True)
    with monkeypatch.context() as patch:
        patch.setattr(sys, "argv", ["bsdetector", *shlex.split(arguments)])
        patch.setattr(sys, "stdin", io.TextIOWrapper(io.BufferedReader(io.BytesIO(piped))))
        patch.setattr(sys, "stdout", screen)
        patch.setattr(sys, "stderr", screen)
        for console in (display.out, display.err):
            patch.setattr(console, "_force_terminal", False)
            patch.setattr(console, "_color_system", None)
            patch.setattr(console, "_width", 110)
        with pytest.raises(SystemExit) as end:
            main()
    assert not end.value.code, screen.buffer.getvalue().decode()
    return screen.buffer.getvalue().decode()


def check(page, monkeypatch, seen=str):
    shown = [(command, seen(output)) for command, output in steps(page)]
    printed = [(command, seen(re.sub(r"(?m) +$", "", run(command, monkeypatch)))) for command, _ in shown]
    assert shown and printed == shown


def test_the_walk_through_prints_what_it_shows(small_nli, monkeypatch):
    shutil.copytree(ROOT / "examples/walkthrough", ".", dirs_exist_ok=True)
    check(WALK_THROUGH, monkeypatch)


@pytest.mark.parametrize(
    "page", [each for each in PAGES if steps(each) and each != WALK_THROUGH], ids=lambda each: each.name
)
def test_each_other_page_prints_what_it_shows(page, small_nli, monkeypatch):
    shutil.copytree(ROOT / "examples", "examples")
    # A confidence may differ in its last digit between CPUs.
    check(page, monkeypatch, seen=lambda text: re.sub(r"(?<=0\.\d)\d\b", "_", text))


def test_every_link_leads_somewhere():
    for page in [*PAGES, ROOT / "CHANGELOG.md"]:
        for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
            target = page.parent / path if path else page
            assert target.exists(), (page.name, path)
            if anchor:
                headings = re.findall(r"(?m)^#+ (.*)", target.read_text("utf-8"))
                slugs = [re.sub(r"[^\w-]", "", each.lower().replace(" ", "-")) for each in headings]
                assert anchor in slugs, (page.name, path, anchor)
