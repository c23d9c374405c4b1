"""`predict_files`: order, shards, reruns, failures and the top share."""

import datetime
import gzip
import json
import os
import random
import resource
import select
import signal
import subprocess
import sys
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import xlsxwriter
from python_calamine import CalamineWorkbook

import fastme
from fastme import predict_files
from fastme.io import stream
from fastme.io.writing import excel_writer
from fastme.models.default.model import DefaultModel
from fastme.scoring import merged

TEXTS, LABELS = ["red apple", "ripe pear", "fast car", "old truck"], ["fruit"] * 2 + ["car"] * 2
PREDICT = [sys.executable, "-m", "fastme", "predict", "model"]
NAMES = ["a/0.jsonl.gz", "b/0.jsonl.gz", "b/1.jsonl", "c.parquet"]


@pytest.fixture
def clf(tmp_path, monkeypatch):
    """Also moves to a folder that holds it as `model`, and makes batches tiny."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(stream, "BLOCK_BYTES", 700)
    clf = fastme.TextClassifier(C=10).fit(TEXTS, LABELS)
    clf.save("model")
    return clf


def write(path, rows):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    if path.endswith(".parquet"):
        return pq.write_table(pa.Table.from_pylist(rows), path, 25, compression="zstd")
    with (gzip.open if path.endswith(".gz") else open)(path, "wt") as file:
        file.writelines(f"{json.dumps(row)}\n" for row in rows)


def read(*paths):
    def rows(path):
        if path.endswith(".parquet"):
            return pq.read_table(path).to_pylist()
        return map(json.loads, pa.input_stream(path).read().splitlines())

    return [row for path in paths for row in rows(path)]


def make_corpus():
    rng, words = random.Random(0), " ".join(TEXTS).split()
    rows = [
        {"id": i, "text": " ".join(rng.sample(words, 2)), "meta": {"tags": [f"t{i}"]}}
        for i in range(240)
    ]
    for i, name in enumerate(NAMES):
        write(f"in/{name}", rows[60 * i : 60 * i + 60])
    return rows


@pytest.fixture
def corpus(clf):
    return make_corpus()


def contents(folder):
    return {name: Path(folder, name).read_bytes() for name in NAMES}


def test_one_shard_for_each_input(clf, corpus):
    summary = predict_files(clf, "in", "out/", keep="all", n_jobs=3)
    assert summary == (240, 240, [os.path.abspath(f"out/{name}") for name in NAMES], 0)
    found = read(*summary.files)
    assert [{key: row[key] for key in corpus[0]} for row in found] == corpus
    assert [row["label"] for row in found] == list(clf.predict([row["text"] for row in corpus]))
    assert pq.read_metadata("out/c.parquet").row_group(0).column(0).compression == "ZSTD"
    predict_files("model", "in/**", "again/", keep="all", n_jobs=1)
    assert contents("again") == contents("out")
    other = predict_files(clf, "in/*/0.*", "zst/", keep="meta.tags", output_format="jsonl.zst")
    assert [os.path.relpath(path) for path in other.files] == [f"zst/{d}/0.jsonl.zst" for d in "ab"]
    assert read(*other.files)[119]["meta.tags"] == ["t119"]


@pytest.mark.parametrize("held", [1, 1 << 20])
@pytest.mark.parametrize("ending", ["jsonl.gz", "parquet"])
def test_many_inputs_into_one_file(corpus, monkeypatch, held, ending):
    monkeypatch.setattr(merged, "HELD_BYTES", held)
    predict_files("model", "in", f"out.{ending}", keep="id", n_jobs=5)
    assert [row["id"] for row in read(f"out.{ending}")] == list(range(240))


@pytest.mark.parametrize("labels", [LABELS, [["a"], ["a", "b"], ["c"], []]])
@pytest.mark.parametrize("options", [{"top_k": 2}, {"score": True, "top_k": 2, "top": 1}])
def test_each_row_is_scored_once(corpus, monkeypatch, labels, options):
    clf, seen, answers = fastme.TextClassifier(C=10).fit(TEXTS, labels), [], DefaultModel._answers
    texts = [row["text"] for row in corpus]
    expected, best = list(clf.predict(texts)), clf.top_k(texts, 2)

    def counted(model, texts, *rest):
        seen.extend(filter(None, texts.to_pylist()))
        return answers(model, texts, *rest)

    monkeypatch.setattr(DefaultModel, "_answers", counted)
    if "score" in options:
        options = {**options, "score": clf.classes_[0]}
    predict_files(clf, "in", "out.jsonl", **options)
    assert sorted(seen) == sorted(texts)
    rows = read("out.jsonl")
    assert [row.get("label") or sorted(row["labels"]) for row in rows] == expected
    assert [row["top_labels"] for row in rows] == [[label for label, _ in row] for row in best]


def test_json_is_kept_as_it_was_written(clf):
    lines = [
        '{"text":"red apple","m":{"a":1.50,"b.c":{"d":1e400}},"v":123456789012345678901234}',
        '{ "v": "x" , "text": "old truck", "m": {"z": [1, "2", null]}, "\\u00e9": 1 }',
        "{ }",
    ]
    Path("a.jsonl").write_text("\r\n\n".join(lines))
    predict_files(clf, "a.jsonl", "all.jsonl", keep="all")
    for line, output in zip(lines, Path("all.jsonl").read_text().splitlines(), strict=True):
        assert output.startswith(line[:-1]) and "label" in json.loads(output)
    predict_files(clf, "a.jsonl", "some.jsonl", keep=["v", "m.a", "m.b.c.d", "é"])
    assert [line.split(', "label"')[0] for line in Path("some.jsonl").read_text().splitlines()] == [
        '{"v": 123456789012345678901234, "m.a": 1.50, "m.b.c.d": 1e400, "é": null',
        '{"v": "x", "m.a": null, "m.b.c.d": null, "é": 1',
        '{"v": null, "m.a": null, "m.b.c.d": null, "é": null',
    ]


def test_a_late_field_is_kept_and_never_overwritten(clf):
    write("a.jsonl", [{"text": "pear"}] * 99 + [{"text": "car", "label": "mine"}])
    with pytest.raises(ValueError, match="a.jsonl: the results would overwrite the kept 'label'"):
        predict_files(clf, "a.jsonl", "out.jsonl", keep="all")
    predict_files(clf, "a.jsonl", "out.jsonl", keep="all", prefix="p_")
    assert read("out.jsonl")[-1]["label"] == "mine"


def test_a_field_is_found_after_the_first_thousand_lines(clf, monkeypatch):
    monkeypatch.setattr(stream, "BLOCK_BYTES", 1 << 20)
    late = [{"text": "pear", "label": "a", "m": {"é": 1}}, {"text": "car", "label": "b"}]
    write("a.jsonl", [{"text": "pear"}] * 1500 + late)
    assert fastme.Files("a.jsonl").columns["label"] == ["label"]
    for output in ("out.jsonl", "out.parquet"):
        predict_files(clf, "a.jsonl", output, text=1, keep="m.é")
        assert [row["m.é"] for row in read(output)[-3:]] == [None, 1, None]


@pytest.mark.parametrize(
    ("content", "rows"),
    [("call, text, or write\n", 1), ("text, please\nor call\n", 2), ("id, text\n1, pear\n", 1)],
)
def test_a_sentence_is_not_taken_for_a_header(clf, content, rows):
    Path("a.txt").write_text(content)
    assert predict_files(clf, "a.txt", "out.jsonl").rows == rows


def test_too_many_columns_for_a_sheet(clf, monkeypatch):
    monkeypatch.setattr(excel_writer, "_MAX_COLUMNS", 2)
    monkeypatch.setattr(excel_writer._Sheet, "_add_row", lambda *_: pytest.fail("too late"))
    write("a.jsonl", [{"text": "pear"}])
    with pytest.raises(ValueError, match="rows of 2 cells"):
        predict_files(clf, "a.jsonl", "out.xlsx", keep="all")


def test_cells_of_a_workbook_keep_their_types(clf):
    day, moment = datetime.date(2024, 1, 2), datetime.datetime(2024, 1, 2, 3, 4, 5)
    cells = [7, "007", 2.5, True, day, moment, datetime.time(9, 30), "=1+1", "", 2e15]
    with xlsxwriter.Workbook("a.xlsx", {"strings_to_formulas": False}) as book:
        sheet = book.add_worksheet()
        sheet.write_column(0, 0, ["text"] + ["red apple"] * len(cells))
        sheet.write_column(0, 1, ["mixed", *cells])
        for row in (5, 6, 7):
            sheet.write(row, 1, cells[row - 1], book.add_format({"num_format": 22}))
    predict_files(clf, "a.xlsx", "out/", keep="all")
    book = CalamineWorkbook.from_path("out/a.xlsx")
    rows = book.get_sheet_by_index(0, load_merged_cells=False).to_python()[1:]
    assert [row[:3] for row in rows] == [["red apple", cell, "fruit"] for cell in cells]
    assert rows[3][1] is True


def test_parquet_columns_keep_their_types(clf):
    views = int(pa.__version__.split(".")[0]) >= 21  # before that, Parquet could not hold them
    table = pa.table(
        {
            "text": pa.array(TEXTS, pa.string_view() if views else pa.string()),
            "bytes": [b"\xff", b"", None, b"a"],
            "time": pa.array(range(4), pa.timestamp("ns", "UTC")),
            "map": pa.array([{1: 2.5}, None, {}, {}], pa.map_(pa.int8(), pa.float32())),
            "nothing": pa.nulls(4),
        }
    )
    pq.write_table(table, "a.parquet")
    predict_files(clf, "a.parquet", "out.parquet", score="fruit", top="50%")
    assert (
        pq.read_table("out.parquet", columns=table.column_names) == pq.read_table("a.parquet")[:2]
    )
    for ending in ("jsonl", "csv", "xlsx"):
        with pytest.raises(ValueError, match="bytes that are not text"):
            predict_files(clf, "a.parquet", f"out.{ending}", keep="bytes")


def test_shards_with_no_rows_keep_their_columns(clf):
    os.mkdir("in")
    schema = pa.schema({"id": pa.int8(), "text": pa.string()})
    pq.write_table(schema.empty_table(), "in/a.parquet")
    Path("in/b.csv").write_text("id,text\n")
    Path("in/c.jsonl.gz").write_bytes(gzip.compress(b""))
    for folder, options in {"out": {}, "top": {"top": 0.5}}.items():
        predict_files(clf, "in", f"{folder}/", keep="id", score="car", **options)
        assert pq.read_schema(f"{folder}/a.parquet").types[0] == pa.int8()
        assert Path(folder, "b.csv").read_text() == "id,label,probability,score\n"
        assert gzip.decompress(Path(folder, "c.jsonl.gz").read_bytes()) == b""


def test_a_rerun_skips_only_what_is_still_right(clf, corpus):
    def skipped(model="model", **options):
        return predict_files(model, "in", "out/", **options).skipped

    assert (skipped(), skipped(), skipped(clf, n_jobs=1)) == (0, 4, 4)
    whole = contents("out")
    Path("out/b/1.jsonl").write_bytes(whole["b/1.jsonl"].replace(b"fruit", b"fruet"))
    os.truncate("out/a/0.jsonl.gz", 20)
    os.remove("out/c.parquet")
    assert (skipped(), contents("out")) == (1, whole)
    source, before = Path("in/b/1.jsonl"), os.stat("in/b/1.jsonl")
    source.write_text(source.read_text().replace("red", "car"))
    os.utime(source, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert skipped() == 3
    assert skipped(keep="id") == 0
    assert skipped(fastme.TextClassifier(C=10).fit(TEXTS, LABELS[::-1]), keep="id") == 0


@pytest.mark.parametrize(
    ("paths", "output", "options", "message"),
    [
        ("in", "in/", {}, "inside the input folder"),
        ("in/b/*", "in/b/", {}, "overwrite an input"),
        ("in/a/*", "in/b/", {}, "not an earlier result"),
        ("in/b/*", "in/b/1.jsonl", {}, "overwrite an input"),
        (["in/b", "in/b/1.jsonl"], "out/", {}, "both be written"),
        ("-", "out/", {}, "not a pipe"),
        ("in", "out/", {"top": "10%"}, "needs --score"),
        ("in", "out/", {"top": 10, "score": "car"}, "share of the rows"),
        ("in", "out/", {"output_format": "doc"}, "must end in"),
        ("in", "out/", {"encoding": "klingon"}, "known text encoding"),
        ("in", "out/", {"keep": ["all", "meta.tags"]}, "stands alone"),
        ("in", "out.csv", {"scheduler": "local"}, "needs an output folder"),
    ],
)
def test_refusals(corpus, paths, output, options, message):
    before = contents("in")
    with pytest.raises(ValueError, match=message):
        predict_files("model", paths, output, **options)
    assert contents("in") == before and sorted(os.listdir()) == ["in", "model"]


@pytest.mark.parametrize("name", NAMES[1:])
@pytest.mark.parametrize("output", ["out/", "out.jsonl"])
def test_a_damaged_shard_is_named(corpus, name, output):
    os.truncate(f"in/{name}", os.path.getsize(f"in/{name}") - 30)
    with pytest.raises(ValueError, match=f"in/{name}: "):
        predict_files("model", "in", output, n_jobs=3)
    assert not any(map(os.path.exists, [f"out/{name}", "out/_SUCCESS", "out.jsonl"]))
    assert not list(Path().rglob("*.tmp"))


def run_after(setup, *arguments):
    script = f"{setup}\nimport sys, fastme.cli; sys.exit(fastme.cli.main())"
    command = [sys.executable, "-B", "-c", script, *PREDICT[3:], *arguments]
    return subprocess.run(command, capture_output=True, text=True)


@pytest.mark.parametrize("ending", ["jsonl", "parquet", "xlsx"])
def test_a_full_disk_is_named(corpus, ending):
    usual = resource.getrlimit(resource.RLIMIT_FSIZE)
    with pytest.raises(OSError, match="File too large") as caught:
        try:
            resource.setrlimit(resource.RLIMIT_FSIZE, (1000, usual[1]))
            predict_files("model", "in/c.parquet", "out/", keep="all", output_format=ending)
        finally:
            resource.setrlimit(resource.RLIMIT_FSIZE, usual)
    assert caught.value.filename == os.path.abspath(f"out/c.{ending}")
    assert os.listdir("out") == [".fastme"]


def test_a_killed_run_resumes(corpus):
    kill = (
        "import os; rename = os.replace\n"
        "os.replace = lambda a, b: os.kill(os.getpid(), 9) if b.endswith('1.jsonl') else "
        "rename(a, b)"
    )
    assert run_after(kill, "in", "-o", "out/", "--threads=1").returncode == -9
    assert not os.path.exists("out/b/1.jsonl") and not os.path.exists("out/_SUCCESS")
    summary = predict_files("model", "in", "out/")
    assert (summary.skipped, len(read(*summary.files))) == (2, 240)
    assert os.path.exists("out/_SUCCESS") and not list(Path().rglob("*.tmp"))


@pytest.mark.parametrize("output", ["out/", "out.jsonl"])
@pytest.mark.parametrize(("top", "count"), [("10%", 24), (0.301, 73), (1e-9, 1)])
def test_the_top_share_of_the_whole_corpus(clf, corpus, output, top, count):
    logs = clf.predict_log_proba([row["text"] for row in corpus])
    order = np.argsort(logs[:, 0] - logs[:, 1], kind="stable")
    summary = predict_files(clf, "in", output, score="fruit", top=top, n_jobs=3)
    assert (summary.rows, summary.written) == (240, count)
    found = read(*summary.files)
    assert [row["id"] for row in found] == sorted(order[:count])
    assert [row["score"] for row in found] == pytest.approx(np.exp(logs[sorted(order[:count]), 1]))


def test_saturated_probabilities_do_not_tie(clf):
    model = fastme.NgramClassifier().fit(TEXTS, LABELS)
    write("a.jsonl", [{"n": n, "text": "red apple " * n} for n in (900, 1000, 3000, 2000)])
    predict_files(model, "a.jsonl", "out.jsonl", score="fruit", top="50%")
    assert [(row["n"], row["score"]) for row in read("out.jsonl")] == [(3000, 1), (2000, 1)]


def test_another_share_reuses_the_scores(clf, corpus):
    def stamps():
        return [
            path.stat().st_mtime_ns
            for path in Path(".out.fastme-scores").rglob("*")
            if path.is_file()
        ]

    predict_files(clf, "in", "out/", score="fruit", top="10%")
    before = stamps()
    assert predict_files(clf, "in", "out/", score="fruit", top="10%").skipped == 4
    assert len(read(*predict_files(clf, "in", "out/", score="fruit", top="50%").files)) == 120
    assert len(before) == 4 and stamps() == before


@pytest.mark.parametrize(
    ("header", "line", "threads"),
    [("", '{{"text": "{}"}}\n', 1), ("id,text\n", "1,{}\n", 2)],
)
def test_a_slow_pipe_is_answered_line_by_line(clf, header, line, threads, request):
    handler = signal.signal(signal.SIGINT, signal.default_int_handler)  # a shell may ignore it
    request.addfinalizer(lambda: signal.signal(signal.SIGINT, handler))
    command, pipe = [*PREDICT, f"--threads={threads}"], subprocess.PIPE
    with subprocess.Popen(command, stdin=pipe, stdout=pipe, bufsize=0) as process:
        try:
            for text, label in zip(TEXTS, LABELS, strict=True):
                process.stdin.write((header + line.format(text)).encode())
                header = ""
                assert select.select([process.stdout], [], [], 60)[0]
                assert json.loads(process.stdout.readline())["label"] == label
            process.send_signal(2)
            assert process.wait(60) == 130
        finally:
            process.kill()
