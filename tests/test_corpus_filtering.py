"""docs/corpus-filtering.md, run as written."""

import re
import shlex
from pathlib import Path

import pytest

from fastme.cli import main
from tests.test_scoring import read

PAGE = Path(__file__).parents[1] / "docs" / "corpus-filtering.md"


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(folder := tmp_path_factory.mktemp("filtering"))
        for language, code in re.findall(r"```(\w+)\n(.*?)```", PAGE.read_text(), re.DOTALL):
            if language == "python":
                exec(code, {})
            else:
                assert not any(main(shlex.split(line)[1:]) for line in code.splitlines())
    return folder


def shards(folder):
    return [read(str(path)) for path in sorted(folder.glob("20*/0.*"))]


@pytest.mark.parametrize("name", ["kept", "kept-by-scores"])
def test_the_kept_tenth_is_mostly_good(folder, name):
    first, second = shards(folder / name)
    assert len(first) + len(second) == 100 and len(first) > 2 * len(second)
    assert sum(row["billing"] for row in first + second) >= 80


def test_the_kept_rows_are_the_best_scored_ones(folder):
    crawl, scored, kept = (sum(shards(folder / name), []) for name in ("crawl", "scored", "kept"))
    assert [row["page"] for row in scored] == [row["page"] for row in crawl]
    best = sorted(sorted(range(len(scored)), key=lambda row: -scored[row]["score"])[:100])
    assert kept == [scored[row] for row in best]
