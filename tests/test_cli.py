import csv
import json
import subprocess
import sys
from pathlib import Path

import pyarrow.parquet
import pytest

import fastme
from fastme.cli import main
from fastme.io import stream
from fastme.models import load_model

TOY = {"red apple": "007", "ripe pear": "007", "fast car": "NA", "old truck": "NA"}
COMMAND = [sys.executable, "-m", "fastme"]


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    """Run commands in a folder that holds toy.csv and toy.fastme; return the JSON they print."""

    def run(command, status=0):
        assert main(command.split()) == status
        output, run.errors = capsys.readouterr()
        return list(map(json.loads, output.splitlines()))

    monkeypatch.chdir(tmp_path)
    rows = [f"{i},{text},{label}\n" for i, (text, label) in enumerate(TOY.items())]
    Path("toy.csv").write_text("id,note,kind\n" + "".join(rows))
    run("train toy.csv --text note --label 3 -o toy.fastme")
    return run


def labels(results):
    return [result["label"] for result in results]


def test_predict_and_evaluate_reuse_the_training_columns(run):
    results = run("predict toy.fastme toy.csv")
    assert labels(results) == list(TOY.values())
    assert list(results[0]) == ["label", "probability"]
    [summary] = run("evaluate toy.fastme --json toy.csv")
    assert [summary[key] for key in ("rows", "accuracy", "micro_f1", "macro_f1")] == [4, 1, 1, 1]


def test_the_model_file_holds_no_path_or_thread_count(run):
    Path("toy.csv").rename("other.csv")
    run("train other.csv --text 2 --label kind --threads 7 -o other.fastme")
    assert Path("other.fastme").read_bytes() == Path("toy.fastme").read_bytes()


def test_one_result_a_line_in_order(run, monkeypatch):
    monkeypatch.setattr(stream, "BLOCK_BYTES", 16)
    Path("a.txt").write_bytes("red\u2028apple\n\nold\0 truck, fast\r\npear".encode())
    results = run("predict toy.fastme a.txt --threshold 0 --encoding utf-8")
    assert labels(results) == ["007", None, "NA", "007"]


def test_top_k_score_and_keep(run):
    first = run("predict toy.fastme toy.csv --top-k 5 --score NA --keep id")[0]
    assert (first["id"], first["top_labels"]) == ("0", ["007", "NA"])
    assert first["top_probabilities"] == pytest.approx([first["probability"], first["score"]])
    run("predict toy.fastme toy.csv --top-k 2 --keep all -o out.csv")
    rows = list(csv.DictReader(Path("out.csv").read_text().splitlines()))
    assert [(row["note"], row["label"]) for row in rows] == list(TOY.items())
    assert rows[0]["label_2"] == "NA"


@pytest.mark.parametrize("ending", ["jsonl", "tsv", "parquet", "xlsx"])
def test_outputs_can_be_read_again(run, ending):
    run(f"predict toy.fastme toy.csv --keep note -o out.{ending}")
    assert run(f"evaluate toy.fastme out.{ending} --json")[0]["accuracy"] == 1
    run(f"predict toy.fastme out.{ending} --keep all", status=2)
    assert "--prefix" in run.errors
    results = run(f"predict toy.fastme out.{ending} --keep all --prefix new_")
    assert [result["new_label"] for result in results] == labels(results) == list(TOY.values())


def test_empty_input_gives_empty_output(run):
    Path("a.txt").touch()
    assert run("predict toy.fastme a.txt") == []
    run("predict toy.fastme a.txt -o out.parquet")
    assert pyarrow.parquet.read_table("out.parquet").to_pydict() == {"label": [], "probability": []}


def test_saved_threshold_and_unknown_labels(run):
    run("train toy.csv --text note --label kind --threshold 0.5 -C 10 -o toy.fastme")
    Path("a.csv").write_text("note,kind\nred apple,007\nzzz,NA\nold truck,boat\npear,\n")
    [summary] = run("evaluate toy.fastme a.csv --json")
    assert (summary["rows"], summary["accuracy"], summary["coverage"]) == (3, 1 / 3, 2 / 3)
    assert "'boat'" in run.errors
    assert "1 unlabelled" in run.errors


def test_evaluate_prints_a_table(run, capsys):
    Path("a.csv").write_text("note,kind\nred apple,007\nold truck,007\n")
    assert main(["evaluate", "toy.fastme", "a.csv"]) == 0
    lines = [line.split() for line in capsys.readouterr().out.splitlines()]
    assert lines[1][:5] == ["007", "2", "1.0000", "0.5000", "0.6667"]
    assert ["007", "->", "NA", "1"] in lines
    assert ["accuracy", "0.5000"] in lines


def test_headerless_training_carries_over(run):
    Path("a.csv").write_text("".join(f"{label},{text}\n" for text, label in TOY.items()))
    run("train a.csv --no-header --label 1 --text 2 -o a.fastme")
    Path("b.csv").write_text("text,id\nold truck,1\n")
    Path("c.txt").write_text("red apple\n")
    assert labels(run("predict a.fastme a.csv b.csv c.txt")) == [*TOY.values(), "NA", "007"]


@pytest.mark.parametrize("delimiter", "\t,;|")
def test_a_text_file_is_a_table_if_it_was_in_training(run, delimiter):
    rows = [f"{label}{delimiter}{text}\n" for text, label in TOY.items()]
    Path("a.txt").write_text("".join(rows))
    run("train a.txt --no-header --text 2 --label 1 -o a.fastme")
    assert [row["2"] for row in run("predict a.fastme a.txt --keep 2")] == list(TOY)
    prose = ["red, ripe apple", "an old truck; 1,200 miles"]
    Path("b.txt").write_text("\n".join(prose))
    assert [row["text"] for row in run("predict a.fastme b.txt --keep 1")] == prose


def test_a_kept_path_through_a_list_is_not_emptied(run):
    Path("a.jsonl").write_text('{"note": "red", "marks": [{"by": "me"}]}\n')
    run("predict toy.fastme a.jsonl --keep marks.by", status=2)
    assert "keep 'marks'" in run.errors


def test_a_table_with_its_own_marks(run):
    Path("a.txt").write_text("note\tkind\n'red\tapple'\t007\n'old \\'truck'\tNA\n")
    marks = "--delimiter tab --quote ' --escape \\"
    assert run(f"evaluate toy.fastme a.txt --json {marks}")[0]["accuracy"] == 1
    found = run(f"predict toy.fastme a.txt --keep note {marks}")
    assert [row["note"] for row in found] == ["red\tapple", "old 'truck"]


def test_each_score_gets_a_column(run):
    first = run("predict toy.fastme toy.csv --score NA --score 007")[0]
    assert first["score_007"] == first["probability"] == pytest.approx(1 - first["score_NA"])
    run("predict toy.fastme toy.csv --score NA --score 007 --top 50%", status=2)
    assert "--score LABEL once" in run.errors


def test_fields_and_integer_labels(run):
    records = [{"a": text, "b": text[::-1], "label": len(label)} for text, label in TOY.items()]
    Path("a.jsonl").write_text("\n".join(map(json.dumps, [*records, {"a": "car", "label": 2}])))
    run("train a.jsonl --text a --text b -o a.fastme")
    assert load_model("a.fastme").n_fields == 2
    assert labels(run("predict a.fastme a.jsonl")) == [3, 3, 2, 2, 2]
    Path("a.csv").write_text("b,a,label\n,red apple,3\nrac,,2\n")
    assert run("evaluate a.fastme a.csv --json")[0]["accuracy"] == 1
    Path("b.csv").write_text("y,x,label\n,red apple,3\nrac,,2\n")
    assert labels(run("predict a.fastme b.csv --text x --text y")) == [3, 2]
    assert run("evaluate a.fastme b.csv --text x --text y --json")[0]["accuracy"] == 1


def test_a_model_trained_from_python(run):
    fastme.TextClassifier().fit(list(TOY), [True, True, False, False]).save("a.fastme")
    Path("a.csv").write_text("id,text,label\n1,old truck,false\n")
    assert labels(run("predict a.fastme a.csv")) == [False]
    assert run("evaluate a.fastme a.csv --json")[0]["accuracy"] == 1


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("", "COMMAND"),
        ("train toy.csv -o a.fastme", "the columns are 'id', 'note', 'kind'"),
        ("train toy.csv -o toy.csv", "overwrite"),
        ("train toy.csv -o missing/a.fastme", "folder that exists"),
        ("train toy.csv -o a.fastme --text kind --label kind", "both the text and the label"),
        ("train toy.csv -o a.fastme -C 0", "positive number"),
        ("train absent.csv -o a.fastme", "absent.csv: No such file"),
        ("predict toy.csv toy.csv", "toy.csv"),
        ("predict toy.fastme toy.csv -o toy.csv", "overwrite"),
        ("predict toy.fastme toy.csv -o out.doc", "must end in"),
        ("predict toy.fastme toy.csv absent.csv -o out.csv", "No such file"),
        ("predict toy.fastme toy.csv --score 7", "no label '7'"),
        ("predict toy.fastme toy.csv --text 1 --text 2", "takes 1"),
        ("predict toy.fastme toy.csv --threshold 2", "from 0 to 1"),
        ("predict toy.fastme toy.csv --encoding zip", "text encoding"),
        ("train toy.csv -o a.fastme --output b.fastme", "--output takes one value"),
        ("train toy.csv -o a.fastme --weight id --weight id", "given twice"),
        ("train toy.csv -o a.fastme -C 1 -C 2", "given twice"),
        ("predict toy.fastme toy.csv --thresh 0.5", "unrecognized arguments: --thresh"),
        ("evaluate toy.csv --folds 2 --keep-stop", "unrecognized arguments: --keep-stop"),
        ("evaluate toy.fastme toy.csv --label id", "none of the labels"),
    ],
)
def test_bad_input_gives_one_message_and_writes_nothing(run, command, message):
    before = {path: path.read_bytes() for path in Path().iterdir()}
    assert run(command, status=2) == []
    assert [line.startswith("fastme: ") for line in run.errors.splitlines()].count(True) == 1
    assert message in run.errors.splitlines()[-1]
    assert {path: path.read_bytes() for path in Path().iterdir()} == before


def test_interrupt_is_quiet(run, monkeypatch):
    def interrupted(*args, **kwargs):
        raise KeyboardInterrupt

    monkeypatch.setattr("fastme.models.load_model", interrupted)
    run("predict toy.fastme toy.csv", status=130)
    assert run.errors == ""


def test_a_table_on_standard_input_imports_nothing_heavy(run):
    command = [sys.executable, "-X", "importtime", *COMMAND[1:], "predict", "toy.fastme"]
    done = subprocess.run(
        command, input=Path("toy.csv").read_text(), capture_output=True, text=True
    )
    assert labels(map(json.loads, done.stdout.splitlines())) == list(TOY.values())
    for module in ("sklearn", "scipy", "pandas.core", "tqdm", "fastme.estimators"):
        assert f" {module}" not in done.stderr


def test_a_closed_pipe_is_quiet(run):
    Path("a.txt").write_text("red apple\n" * 20_000)
    command = [*COMMAND, "predict", "toy.fastme", "a.txt"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        process.stdout.close()
        assert (process.stderr.read(), process.wait()) == (b"", 141)


def test_utf8_with_one_bad_byte_is_refused_with_its_line(run):
    rows = "text,label\n" + "un café très sucré,a\nl'été à la forêt,b\n" * 50
    Path("bad.csv").write_bytes(rows.encode() + b"caf\xc3,a\n")
    run("train bad.csv --encoding utf-8 -o bad.fastme", status=2)
    assert "line 102 is not valid utf-8" in run.errors


@pytest.mark.parametrize("header", ["id,NOTE", "id,text"])
def test_a_table_of_unknown_ending_is_known_by_its_header(run, header):
    Path("new.dat").write_text(f"{header}\n1,red apple\n2,old truck\n")
    assert labels(run("predict toy.fastme new.dat")) == ["007", "NA"]


def test_plain_lines_are_announced_and_may_mention_a_label_mark(run):
    Path("new.txt").write_text("red, ripe apple\nold __label__x truck\nfast car\n")
    assert len(run("predict toy.fastme new.txt")) == 3
    assert "one document a line" in run.errors


@pytest.mark.parametrize(
    ("cells", "option"),
    [
        (["a", "a|b", "", "b"], "--label-separator |"),
        (['"[""a""]"', '"[""a"",""b""]"', "[]", '"[""b""]"'], ""),
        (["['a']", "\"['a', 'b']\"", "", "['b']"], ""),
    ],
)
def test_csv_holds_label_sets(run, cells, option):
    rows = [f"word{i},{cell}\n" for i, cell in enumerate(cells)]
    Path("sets.csv").write_text("text,label\n" + "".join(rows))
    run(f"train sets.csv -o sets.fastme {option}")
    model = load_model("sets.fastme")
    assert model.multilabel
    assert model.classes.tolist() == ["a", "b"]


def test_the_model_remembers_its_label_separator(run):
    Path("sets.csv").write_text("text,label\nred,a\nold,b\nred old,a#b\n")
    run("train sets.csv -o sets.fastme", status=2)
    assert "--label-separator '#'" in run.errors
    run("train sets.csv -o sets.fastme --label-separator #")
    [summary] = run("evaluate sets.fastme sets.csv --json")
    assert [(row["label"], row["support"]) for row in summary["classes"]] == [("a", 2), ("b", 2)]


def test_evaluate_checks_only_labels_that_the_model_lacks(run):
    Path("odd.csv").write_text("text,label\nred,[a]\nold,b\nfast,c\n")
    run("train odd.csv -o odd.fastme --exact-labels")
    assert run("evaluate odd.fastme odd.csv --json")[0]["accuracy"] == 1
    Path("new.csv").write_text("text,label\nold,b\nold fast,b|c\n")
    run("evaluate odd.fastme new.csv --json", status=2)
    assert "looks like several" in run.errors


@pytest.mark.parametrize(("trained", "tested"), [(".0", ""), ("", ".0")])
def test_a_whole_number_is_one_label_with_or_without_a_point(run, trained, tested):
    for name, end in ("a.csv", trained), ("b.csv", tested):
        Path(name).write_text(f"text,label\nred,1{end}\nold,-2{end}\n")
    run("train a.csv -o a.fastme")
    assert run("evaluate a.fastme b.csv --json")[0]["accuracy"] == 1
    run("train a.csv b.csv -o a.fastme")
    assert load_model("a.fastme").classes.tolist() == ["-2", "1"]


def test_a_column_for_each_label(run):
    Path("a.csv").write_text("text,water,power\ntap,1,0\nfuse,0,1\ntap fuse,1,1\ndoor,0,0\n")
    run("train a.csv --label water --label power -o a.fastme")
    assert load_model("a.fastme").classes.tolist() == ["power", "water"]
    Path("b.jsonl").write_text('{"text": "tap", "labels": ["water"]}\n')
    for name, support in ("a.csv", 4), ("b.jsonl", 1):
        [summary] = run(f"evaluate a.fastme {name} --json")
        assert sum(row["support"] for row in summary["classes"]) == support
