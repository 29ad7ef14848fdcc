"""The manual's commands and code run, page by page, and its links lead somewhere."""

import re
import shlex
import subprocess
import sys
from pathlib import Path

import pytest
import typer

from sbmlparam.cli import app
from sbmlparam.progress import log
from tests.support import ROOT, command

README = ROOT / "README.md"
PAGES = sorted((ROOT / "docs").glob("*.md"))
BLOCK = re.compile(r'^```(\w*)(?: title="(.+?)")?\n(.*?)^```$', re.M | re.S)


def blocks(page):
    return BLOCK.findall(page.read_text(encoding="utf-8"))


def prose(page):
    return BLOCK.sub("", page.read_text(encoding="utf-8"))


def run_console(text):
    for line in re.findall(r"^\$ (.*)", text.replace("\\\n", ""), re.M):
        program, *arguments = shlex.split(line, comments=True)
        if program == "sbmlparam":
            result = command(*arguments)
            assert result.exit_code == 0, f"{line}\n{result.stderr}"
        else:
            subprocess.run(line, shell=True, check=True)


def run_python(text, names, page):
    # The simulators must read the file without sbmlparam, and they keep global state.
    if re.search(r"^import (tellurium|basico)", text, re.M):
        subprocess.run([sys.executable, "-c", text], check=True)
    else:
        exec(compile(text, f"<a block of {page.name}>", "exec"), names)


def has_examples(page):
    return any(kind in ("console", "python") for kind, _, _ in blocks(page))


@pytest.mark.parametrize("page", [p for p in PAGES if has_examples(p)], ids=lambda p: p.stem)
def test_examples_run(page, tmp_path, monkeypatch, request):
    monkeypatch.chdir(tmp_path)
    level = log.level
    request.addfinalizer(lambda: log.setLevel(level))
    names = {}
    for kind, title, text in blocks(page):
        if title:
            Path(title).parent.mkdir(parents=True, exist_ok=True)
            Path(title).write_text(text, encoding="utf-8")
        elif kind == "console":
            run_console(text)
        elif kind == "python":
            run_python(text, names, page)


def anchors(page):
    headings = re.findall(r"^#+ (.*)", prose(page), re.M)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def links(page):
    for link in re.findall(r"\]\(([^)\s]+)\)", re.sub(r"`[^`\n]*`", "", prose(page))):
        if "://" not in link:
            name, _, anchor = link.partition("#")
            yield (page.parent / name).resolve() if name else page.resolve(), anchor


@pytest.mark.parametrize("page", [README, *PAGES], ids=lambda page: page.stem)
def test_links_lead_somewhere(page):
    broken = [
        f"{target.name}#{anchor}"
        for target, anchor in links(page)
        if not target.exists() or (anchor and anchor not in anchors(target))
    ]
    assert not broken


def test_the_readme_lists_every_page():
    assert {page.resolve() for page in PAGES} <= {target for target, _ in links(README)}


def test_every_picture_is_shown():
    shown = {target for page in (README, *PAGES) for target, _ in links(page)}
    assert {image.resolve() for image in (ROOT / "docs" / "images").iterdir()} <= shown


def test_every_command_has_an_example_in_the_manual():
    text = "".join(text for page in PAGES for kind, _, text in blocks(page) if kind == "console")
    shown = set(re.findall(r"^\$ sbmlparam (\S+)", text, re.M))
    assert set(typer.main.get_command(app).commands) <= shown


def test_the_readmes_lines_are_those_that_are_tested(tmp_path, monkeypatch):
    run, test = (text.strip().split(" && ")[-1] for kind, _, text in blocks(README) if kind == "sh")
    assert test in (ROOT / ".ci" / "run").read_text().splitlines()
    monkeypatch.chdir(tmp_path)
    run_console(f"$ {run}")
    assert Path("threonine.kinetic.report.html").exists()
