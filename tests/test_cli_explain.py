"""`fastme explain`, `fastme info` and `fastme --version`."""

import io
import json
import tracemalloc
from pathlib import Path

import pytest

import fastme
from fastme.cli import main
from fastme.execution import budget
from tests.test_saved_models import FILES

NASTY = "\x1b]0;x\x07\x9b2J\u202e"


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    def run(*arguments, status=0):
        assert main(list(map(str, arguments))) == status
        return capsys.readouterr()[status > 0]

    monkeypatch.chdir(tmp_path)
    rows = "red apple,pomme,1\nripe pear,poire,1\nfast car,voiture,2\nold truck,camion,2\n"
    Path("toy.csv").write_text("note,french,kind\n" + rows)
    run("train", "toy.csv", "--text", "note", "--label", "kind", "-o", "toy.fastme")
    return run


def parsed(output):
    return list(map(json.loads, output.splitlines()))


def test_a_text_a_file_and_standard_input(run, monkeypatch):
    expected = fastme.load("toy.fastme").explain("red apple")
    assert parsed(run("explain", "toy.fastme", "red apple", "--json")) == [expected]
    from_file = parsed(run("explain", "toy.fastme", "--json", "toy.csv"))
    assert len(from_file) == 4 and from_file[0] == expected
    monkeypatch.setattr(
        "sys.stdin", io.TextIOWrapper(io.BufferedReader(io.BytesIO(b"red apple\n\nold truck\n")))
    )
    piped = parsed(run("explain", "toy.fastme", "--json"))
    assert piped[0] == expected and [row["known"] for row in piped] == [True, False, True]


def test_a_row_too_long_for_the_memory_is_refused(run, monkeypatch):
    monkeypatch.setattr(budget, "usual_memory", lambda: 25_000)
    Path("a.txt").write_text("red apple\n" * 9 + "pear " * 999)
    assert "row 10 has 4,995 characters" in run("explain", "toy.fastme", "a.txt", status=2)


def test_a_long_row_takes_little_memory(run):
    Path("a.txt").write_text(text := "a red apple, and an old truck " * 35_000)
    tracemalloc.start()
    try:
        assert "more)" in run("explain", "toy.fastme", "a.txt", "-n", 1)
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert peak < 60 * len(text)


def test_the_printed_figures_add_up(run):
    output = run("explain", "toy.fastme", "Red APPLE truck", "--for", "2", "-n", "2")
    text, decision, *lines = output.splitlines()
    assert text == "Red APPLE truck" and decision.startswith("-> 2, probability 0.")
    *parts, score = (float(line.split()[0]) for line in lines)
    assert len(parts) == 4 and sum(parts) == pytest.approx(score, abs=0.003)


def test_fields_and_top_terms(run):
    run("train", "toy.csv", "--text", "1", "--text", "2", "--label", "kind", "-o", "two.fastme")
    assert "Camion [french]" in run("explain", "two.fastme", "", "Camion")
    assert "takes 2 text(s)" in run("explain", "two.fastme", "camion", status=2)
    assert "pomme [french]" in run("explain", "two.fastme", "--top-terms", "--for", "1")
    top = parsed(run("explain", "two.fastme", "--top-terms", "-n", "2", "--json"))
    assert top == fastme.load("two.fastme").top_terms(2)


def test_mistakes(run):
    assert "tyo.csv" in run("explain", "toy.fastme", "tyo.csv", status=2)
    assert "no label '3'" in run("explain", "toy.fastme", "apple", "--for", "3", status=2)
    assert "not a fastme model" in run("info", "toy.csv", status=2)


def test_no_control_character_reaches_the_terminal(run):
    texts, labels = [f"red a{NASTY}b", "old truck"], [f"fruit{NASTY}", "vehicle"]
    fastme.TextClassifier().fit(texts, labels).save("nasty.fastme")
    for arguments in (["explain", texts[0]], ["explain", "--top-terms"], ["info"]):
        output = run(arguments[0], "nasty.fastme", *arguments[1:])
        assert "\\x1b" in output and output.replace("\n", "").isprintable()


@pytest.mark.parametrize("path", FILES, ids=lambda path: path.stem)
def test_info_describes_every_kind(capsys, path):
    assert main(["info", str(path), "--json"]) == main(["info", str(path)]) == 0
    first, table = capsys.readouterr().out.split("\n", 1)
    summary, model = json.loads(first), fastme.load(path).model_
    assert (summary["kind"], summary["bytes"]) == (model.file_kind, path.stat().st_size)
    assert summary["vocabularies"][0]["words"] > 0 and table.split()[:2] == [
        "kind",
        model.file_kind,
    ]


def test_info_needs_no_tokenizer_function(run):
    fastme.TextClassifier(tokenizer=str.split).fit(["a b", "c"], [1, 2]).save("own.fastme")
    [summary] = parsed(run("info", "own.fastme", "--json"))
    assert summary["tokenizer"]["split"] == "function" and summary["classes"] == [1, 2]
    assert summary["vocabularies"][0]["words"] == 3


def test_version(capsys):
    with pytest.raises(SystemExit, match="0"):
        main(["--version"])
    assert capsys.readouterr().out == f"fastme {fastme.__version__}\n"
