"""`predict_files`: what an output folder holds, kept values, and threads."""

import csv
import datetime
import os
import subprocess
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from python_calamine import CalamineWorkbook

import fastme
from fastme import cli, predict_files
from fastme.atomic import replacing
from fastme.execution import budget, cgroups, threads
from fastme.io.writing import parquet_writer
from fastme.scoring import files
from fastme.scoring.pipeline import Pipeline
from tests import test_scoring
from tests.test_scoring import LABELS, PREDICT, TEXTS, read, write

clf, corpus = test_scoring.clf, test_scoring.corpus
LONG = 1700000000123456789


def last_kept(path):
    """The last row's value in the second column."""
    if path.endswith(".xlsx"):
        book = CalamineWorkbook.from_path(path)
        return book.get_sheet_by_index(0, load_merged_cells=False).to_python()[-1][1]
    if path.endswith(".csv"):
        return list(csv.reader(Path(path).read_text().splitlines()))[-1][1]
    return list(read(path)[-1].values())[1]


@pytest.mark.parametrize("name", ["b.jsonl.gz", "b.jsonl.zst"])
def test_an_empty_compressed_shard_is_an_error(corpus, name):
    Path("in", name).touch()
    with pytest.raises(ValueError, match=f"{name}: the file is damaged or cut short"):
        predict_files("model", "in", "out/")
    assert not os.path.exists("out/_SUCCESS")


@pytest.mark.parametrize("name", ["null.jsonl", "null.parquet"])
@pytest.mark.parametrize("options", [{}, {"score": "car", "top": 0.5}])
def test_a_shard_whose_texts_are_all_null_is_an_error(corpus, name, options, capsys):
    write(f"in/{name}", [{"id": i, "text": None} for i in range(99)])
    with pytest.raises(ValueError, match=f"{name}: there is no value of 'text' in any row"):
        predict_files("model", "in", "out/", **options)
    assert not os.path.exists(f"out/{name}") and not os.path.exists("out/_SUCCESS")
    assert cli.main(["explain", "model", f"in/{name}"]) == 2
    assert "no value of 'text' in any row" in capsys.readouterr().err


def test_one_field_of_two_may_be_null_throughout(clf):
    model = fastme.TextClassifier(C=10).fit(pa.table({"a": TEXTS, "b": TEXTS}), LABELS)
    write("a.jsonl", [{"a": None, "b": text} for text in TEXTS])
    predict_files(model, "a.jsonl", "out.jsonl")
    assert [row["label"] for row in read("out.jsonl")] == LABELS


@pytest.mark.parametrize("ending", ["jsonl.gz", "parquet"])
@pytest.mark.parametrize(("options", "count"), [({}, 240), ({"score": "car", "top": 0.5}, 120)])
def test_every_file_of_a_folder_reads_as_a_shard(corpus, ending, options, count):
    """As datatrove reads a folder: hidden files too, and all in one format."""
    predict_files("model", "in", "out/", output_format=ending, **options)
    found = [str(path) for path in Path("out").rglob("*") if path.is_file()]
    assert "out/_SUCCESS" in found and len(found) == 5
    if ending == "parquet":
        assert sum(pq.ParquetFile(path).read().num_rows for path in found) == count
    else:
        assert len(read(*found)) == count


def test_a_shard_of_an_earlier_model_is_refused(corpus, caplog):
    other = fastme.TextClassifier(C=10).fit(TEXTS, LABELS[::-1])
    predict_files("model", "in", "out/")
    before = test_scoring.contents("out")
    os.remove("in/c.parquet")
    with pytest.raises(ValueError, match="another model or other options.*'c.parquet'; remove"):
        predict_files(other, "in", "out/")
    assert test_scoring.contents("out") == before
    assert predict_files("model", "in", "out/").skipped == 3
    assert "no part of this job: 'c.parquet'" in caplog.text
    os.remove("out/c.parquet")
    assert predict_files(other, "in", "out/").written == 180


def test_a_folder_with_receipts_in_files_is_scored_again(clf):
    for path in ("a.jsonl", "out/a.jsonl", "out/.fastme/a.jsonl.json"):
        write(path, [{"text": "pear"}])
    predict_files(clf, "a.jsonl", "out/")
    assert read("out/a.jsonl")[0]["label"] == "fruit"
    assert not any(path.is_file() for path in Path("out/.fastme").rglob("*"))


def test_a_second_run_into_a_folder_is_refused(corpus, monkeypatch):
    second, write_merged = [], files.write_merged

    def interrupted(*arguments):
        command = [*PREDICT, "in/c.parquet", "-o", "out/"]
        second.append(subprocess.run(command, capture_output=True, text=True))
        return write_merged(*arguments)

    monkeypatch.setattr(files, "write_merged", interrupted)
    assert len(read(*predict_files("model", "in/c.parquet", "out/").files)) == 60
    assert second[0].returncode == 2 and "another run is writing there" in second[0].stderr


def test_a_second_run_into_a_file_leaves_the_first_alone(corpus):
    with replacing("out.jsonl") as file:
        file.write(b"first")
        predict_files("model", "in", "out.jsonl")
    assert Path("out.jsonl").read_bytes() == b"first"


@pytest.mark.parametrize("ending", ["jsonl", "csv", "xlsx"])
@pytest.mark.parametrize(
    ("value", "kind", "text"),
    [
        (LONG, pa.timestamp("ns"), "2023-11-14 22:13:20.123456789"),
        (LONG, pa.timestamp("ns", "UTC"), "2023-11-14 22:13:20.123456789Z"),
        (61_000_000_001, pa.time64("ns"), "00:01:01.000000001"),
        (61_000_000_001, pa.duration("ns"), "0:01:01.000000001"),
    ],
)
def test_nanoseconds_are_kept(clf, ending, value, kind, text):
    pq.write_table(pa.table({"text": TEXTS[:2], "c": pa.array([None, value], kind)}), "a.parquet")
    predict_files(clf, "a.parquet", f"out.{ending}", keep="all")
    assert last_kept(f"out.{ending}") == text


def test_a_whole_time_in_nanoseconds_stays_a_time_in_a_workbook(clf):
    moment = datetime.datetime(2024, 1, 2, 3, 4, 5)
    column = pa.array([moment], pa.timestamp("ns"))
    pq.write_table(pa.table({"text": ["pear"], "c": column}), "a.parquet")
    predict_files(clf, "a.parquet", "out.xlsx", keep="all")
    assert last_kept("out.xlsx") == moment


@pytest.mark.parametrize("ending", ["jsonl", "csv", "xlsx"])
@pytest.mark.parametrize("column", [[b"\xff"], pa.array([2**50], pa.timestamp("ms"))])
def test_a_value_that_cannot_be_written_names_its_column(clf, ending, column):
    pq.write_table(pa.table({"text": ["pear"], "odd": column}), "a.parquet")
    with pytest.raises(ValueError, match="the column 'odd' does not fit"):
        predict_files(clf, "a.parquet", f"out.{ending}", keep="all")


@pytest.mark.parametrize("group_bytes", [1, 1 << 20])
def test_parquet_never_rounds_an_id_to_fit_floats(clf, monkeypatch, group_bytes):
    monkeypatch.setattr(parquet_writer, "GROUP_BYTES", group_bytes)
    write("a.parquet", [{"text": "pear", "id": 1.5}])
    write("b.parquet", [{"text": "pear", "id": LONG}])
    with pytest.raises(ValueError, match="the column 'id' does not fit Parquet"):
        predict_files(clf, "?.parquet", "out.parquet", keep="all")


@pytest.mark.parametrize(("output", "path"), [("out.csv", "out.csv"), ("out/", "out/a.csv")])
def test_the_formula_guard_can_be_turned_off(clf, output, path):
    Path("a.csv").write_text("text,=to\npear,@united\n")
    for options, mark in [([], "'"), (["--no-formula-guard"], ""), ([], "'")]:
        assert cli.main(["predict", "model", "a.csv", "--keep", "all", "-o", output, *options]) == 0
        cells = [line.split(",")[1] for line in Path(path).read_text().splitlines()]
        assert cells == [f"{mark}=to", f"{mark}@united"]


@pytest.fixture
def large_host(monkeypatch):
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: range(64), raising=False)
    monkeypatch.setattr(threads, "cpu_quotas", list)
    monkeypatch.setattr(budget, "usual_memory", lambda: 10**12)


@pytest.mark.parametrize(
    ("groups", "limits", "cores"),
    [
        ("0::/", {"cpu.max": "100000 100000"}, 1),
        ("0::/", {"cpu.max": "max 100000"}, 64),
        ("0::/pod/app", {"pod/cpu.max": "250000 100000", "pod/app/cpu.max": "max 100000"}, 3),
        ("3:cpu,cpuacct:/a", {"cpu/cpu.cfs_quota_us": "50", "cpu/cpu.cfs_period_us": "100"}, 1),
        ("3:cpu,cpuacct:/a", {"cpu/cpu.cfs_quota_us": "-1", "cpu/cpu.cfs_period_us": "100"}, 64),
    ],
)
def test_a_containers_cpu_quota_counts(large_host, tmp_path, monkeypatch, groups, limits, cores):
    texts = {"proc/self/cgroup": groups} | {f"sys/fs/cgroup/{k}": v for k, v in limits.items()}
    for name, text in texts.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(f"{text}\n")
    monkeypatch.setattr(threads, "cpu_quotas", lambda: cgroups.cpu_quotas(str(tmp_path)))
    assert (threads.thread_count(None), threads.thread_count(5)) == (cores, 5)
    with Pipeline(64) as pipeline:
        assert pipeline.threads == min(64, 2 * cores)


@pytest.mark.parametrize(("memory", "count"), [(10**8, 1), (10**9, 4), (10**12, 64)])
def test_scoring_takes_no_more_threads_than_memory_allows(large_host, monkeypatch, memory, count):
    monkeypatch.setattr(budget, "usual_memory", lambda: memory)
    with Pipeline(None) as pipeline:
        assert pipeline.threads == count
