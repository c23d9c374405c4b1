"""File-to-file prediction beside prediction in memory: `python -m bench.scoring`."""

import argparse
import json
import tempfile
from functools import partial
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet

import fastme
from bench import corpora
from bench.report import Check, Row, Table, describe_machine, progress
from bench.timing import Repeats, in_fresh_process, peak_megabytes, seconds

FIELDS = {"imdb": "text", "kyoto_ja_en": "tgt"}
REPEATS = Repeats(runs=3, budget=2.0)


def write(texts: list[str], copies: int, path: Path) -> Path:
    if path.suffix == ".parquet":
        table = pa.table({"text": texts})
        # A dictionary would store the repeats once, as no real corpus allows.
        with pyarrow.parquet.ParquetWriter(path, table.schema, use_dictionary=False) as writer:
            for _ in range(copies):
                writer.write_table(table)
    else:
        lines = "".join(f"{json.dumps({'text': t}, ensure_ascii=False)}\n" for t in texts).encode()
        with path.open("wb") as file:
            file.writelines([lines] * copies)
    return path


def score(model: object, path: Path, threads: int) -> None:
    fastme.predict_files(model, path, path.with_stem("scored"), n_jobs=threads)


def peak(model: Path, path: Path) -> float:
    score(model, path, 2)
    return peak_megabytes()


def measure(name: str, megabytes: int, folder: Path) -> tuple[list[Row], Row]:
    train = corpora.load(name, field=FIELDS[name]).sample(25_000)
    clf = fastme.TextClassifier().fit(*train)
    clf.save(model := folder / "model.fastme")
    texts = corpora.load(name, "test", FIELDS[name]).texts
    size = sum(len(text.encode()) for text in texts) / 1e6
    copies = max(2, round(megabytes / size))
    column = pa.chunked_array([pa.array(texts)] * copies)
    in_memory = REPEATS.best(partial(seconds, clf.set_params(n_jobs=2).predict, column))
    rows: list[Row] = []
    for ending in ("parquet", "jsonl"):
        progress(f"{name}, {ending}")
        path = write(texts, copies, folder / f"input.{ending}")
        one, two = (REPEATS.best(partial(seconds, score, clf, path, n)) for n in (1, 2))
        rows.append(
            {
                "Corpus": name,
                "Format": ending,
                "Text, MB": round(size * copies),
                "In memory, MB/s": size * copies / in_memory,
                "File to file, MB/s": size * copies / two,
                "Against memory": Check(in_memory / two, 0.5),
                "Two threads against one": Check(one / two, 1.7),
            }
        )
    large = in_fresh_process(peak, model, path)
    small = in_fresh_process(peak, model, write(texts, copies // 2, path))
    memory: Row = {
        "Corpus": name,
        "Text, MB": f"{size * (copies // 2):.0f} and {size * copies:.0f}",
        "Peak, MB": f"{small:.0f} and {large:.0f}",
        "Growth": Check(large / small, 1.2, at_most=True),
    }
    return rows, memory


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--megabytes", type=int, default=250, help="of text, for each corpus")
    megabytes = parser.parse_args().megabytes
    with tempfile.TemporaryDirectory() as folder:
        results = [measure(name, megabytes, Path(folder)) for name in FIELDS]
    print(describe_machine(["fastme", "pyarrow"]), end="\n\n")
    note = "Two threads and a loaded model. In memory, `predict` takes an Arrow column."
    print(Table("Speed", [row for rows, _ in results for row in rows], note))
    print(Table("Memory, from JSON Lines", [memory for _, memory in results]))


if __name__ == "__main__":
    main()
