"""The manual's examples run, its links resolve, and it leaves out no option or public name.

docs/development.md says how examples and their outputs are marked.
"""

import argparse
import ast
import contextlib
import inspect
import io
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import fastme
import fastme.evaluation
from fastme import cli
from fastme.example import TEST, TRAIN
from tests.test_scoring import read

ROOT = Path(__file__).parents[1]
DOCS = ROOT / "docs"
PAGES = [ROOT / "README.md", *sorted(DOCS.glob("*.md"))]
# A block's fence, its code, and the output shown right after it.
BLOCK = re.compile(r"^```([^\n]*)\n(.*?)^```\n(?:\n```text\n(.*?)^```\n)?", re.S | re.M)
MAY_BE_SKIPPED = r"pip install|\bbench\b|\bmeasure\(|\bray\b|pyspark|tcp://"

each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)


def text_of(page):
    return page.read_text("utf-8")


def assert_shown(shown, actual):
    pattern = ".*".join(map(re.escape, shown.strip().split("…")))
    assert re.fullmatch(pattern, actual.strip()), f"the page shows\n{shown}\nbut got\n{actual}"


def run_python(code, names):
    lines = code.splitlines()
    for statement in ast.parse(code).body:
        _, arrow, shown = lines[statement.end_lineno - 1].partition("# -> ")
        if arrow:
            assert_shown(shown, str(eval(ast.unparse(statement), names)))
        else:
            exec(ast.unparse(statement), names)


def run_shell(code, _):
    for line in code.splitlines():
        if line.startswith("fastme ") and not re.search(r"[|<>$&;]", line):
            assert cli.main(shlex.split(line, comments=True)[1:]) == 0, line
        else:
            script = f'fastme() {{ {shlex.quote(sys.executable)} -m fastme "$@"; }}; {line}'
            command = ["bash", "-eo", "pipefail", "-c", script]
            print(subprocess.check_output(command, encoding="utf-8"), end="")


RUNNERS = {"python": run_python, "sh": run_shell}


@pytest.fixture(scope="module")
def folder_after(tmp_path_factory):
    """Runs a page's examples, once, and gives the folder that they ran in."""
    folders = {}

    def run(page):
        if page not in folders:
            folder, names = tmp_path_factory.mktemp(page.stem), {"__name__": "__main__"}
            for path in (TRAIN, TEST):
                shutil.copy(path, folder)
            for fence, code, shown in BLOCK.findall(text_of(page)):
                if fence not in RUNNERS:
                    assert fence.endswith(" skip"), f"mark this example `skip`:\n{code}"
                    assert re.search(MAY_BE_SKIPPED, code), f"this example should run:\n{code}"
                    continue
                output = io.TextIOWrapper(io.BytesIO(), "utf-8", write_through=True)
                with contextlib.chdir(folder), contextlib.redirect_stdout(output):
                    RUNNERS[fence](code, names)
                if shown:
                    assert_shown(shown, output.buffer.getvalue().decode())
            folders[page] = folder
        return folders[page]

    return run


@each_page
def test_the_examples_run_and_print_what_is_shown(folder_after, page):
    folder_after(page)


def filtered(folder_after, name):
    folder = folder_after(DOCS / "scoring.md") / name
    return [read(str(path)) for path in sorted(folder.glob("20*/0.*"))]


@pytest.mark.parametrize("name", ["kept", "kept-by-scores"])
def test_the_filtered_tenth_is_mostly_good(folder_after, name):
    first, second = filtered(folder_after, name)
    assert len(first) + len(second) == 100 and len(first) > 2 * len(second)
    assert sum(row["billing"] for row in first + second) >= 80


def test_the_filtered_rows_are_the_best_scored_ones(folder_after):
    crawl, scored, kept = (sum(filtered(folder_after, n), []) for n in ("crawl", "scored", "kept"))
    assert [row["page"] for row in scored] == [row["page"] for row in crawl]
    best = sorted(sorted(range(len(scored)), key=lambda row: -scored[row]["score"])[:100])
    assert kept == [scored[row] for row in best]


def anchors(page):
    headings = re.findall(r"^#+ (.*)", BLOCK.sub("", text_of(page)), re.M)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def links(page):
    """The (file, anchor) of each link that stays in the repository."""
    found = re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", BLOCK.sub("", text_of(page)))
    return [((page.parent / path).resolve() if path else page, anchor) for path, anchor in found]


@each_page
def test_links_resolve(page):
    for path, anchor in links(page):
        assert path.exists(), path
        assert not anchor or anchor in anchors(path), f"{path.name}#{anchor}"


def test_the_readme_lists_every_page():
    assert {page.resolve() for page in PAGES[1:]} <= {path for path, _ in links(PAGES[0])}


def code_words(text):
    """The names and flags that stand in backticks."""
    return set(re.findall(r"[\w-]+", " ".join(re.findall(r"`([^`]+)`", BLOCK.sub("", text)))))


def sections(page):
    parts = re.split(r"^## `?(.*?)`?\n", text_of(page), flags=re.M)
    return dict(zip(parts[1::2], parts[2::2], strict=True))


def flags_of(command):
    parser = argparse.ArgumentParser(add_help=False)
    cli._COMMANDS[command].add_arguments(parser)
    return {flag for action in parser._actions for flag in action.option_strings}


@pytest.mark.parametrize("command", cli._COMMANDS)
def test_every_option_is_documented(command):
    found = sections(DOCS / "cli.md")
    text = found[command] + found["Shared options"]
    if "(#model-options)" in text:
        text += found["train"].partition("### Model options")[2]
    assert not flags_of(command) - code_words(text)


def test_every_documented_option_exists():
    real = {"--help", "--version"}.union(*map(flags_of, cli._COMMANDS))
    documented = {word for word in code_words(text_of(DOCS / "cli.md")) if word.startswith("--")}
    assert not documented - real


def names_in(thing):
    """Its parameters; for a class, also the public members that fastme defines, and theirs."""
    names = set(inspect.signature(thing).parameters)
    for owner in getattr(thing, "__mro__", ()):
        if owner.__module__.startswith("fastme"):
            for name in vars(owner):
                if not name.startswith("_") and not name.endswith("_request"):
                    names.add(name)
                    if inspect.isfunction(member := getattr(thing, name)) and hasattr(thing, "fit"):
                        names.update(inspect.signature(member).parameters)
    return names - {"self"}


@pytest.mark.parametrize("name", fastme.__all__)
def test_every_public_name_is_documented(name):
    found = sections(DOCS / "python.md")
    assert not names_in(getattr(fastme, name)) - code_words(found[name] + found["Shared"])


def test_every_measure_is_documented():
    assert not set(fastme.evaluation.__all__) - code_words(text_of(DOCS / "python.md"))
