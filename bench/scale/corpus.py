"""Writes a labelled corpus of any size, whose vocabulary keeps growing as real ones do.

    python -m bench.scale.corpus FOLDER 5GB [--classes 8] [--ending .jsonl]

Word ranks follow Zipf's law with exponent 1 up to 10,000 and 1.7 after that, with no last rank.
Half of the word pairs are set phrases. A few words of each text depend on its class, and some
labels are wrong, so no model is perfect.
"""

import argparse
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet

from fastme.arrays import offsets_of
from fastme.checks import size

KNEE, TAIL_EXPONENT, LISTED = 10_000, 1.7, 60**3
TOPICAL, MISLABELLED, MEAN_WORDS = 0.05, 0.05, 200
BATCH_ROWS, SHARD_BYTES = 4000, 100_000_000
SYLLABLES = pa.array(["", *(c + v for c in "bdfgklmnprst" for v in "aeiou")])


def spelled(ranks: np.ndarray) -> pa.Array:
    """A distinct word a rank, in bijective base 60: frequent words are short."""
    rest, digits = ranks + 1, []
    while rest.any() or not digits:
        digits.append(SYLLABLES.take(np.where(rest > 0, (rest - 1) % 60 + 1, 0)))
        rest = np.maximum(rest - 1, 0) // 60
    return pc.binary_join_element_wise(*digits, "")


@cache
def listed() -> pa.Array:
    return spelled(np.arange(LISTED))


def zipf(uniform: np.ndarray) -> np.ndarray:
    head, tail = np.log(KNEE / 2), 1 / (TAIL_EXPONENT - 1)
    mass = uniform * (head + tail)
    ranks, far = 2 * np.exp(mass), mass > head
    ranks[far] = KNEE * (1 - (mass[far] - head) / tail).clip(1e-8) ** -tail
    return ranks.astype(np.int64) - 2


def rows(
    count: int, classes: int, seed: int | tuple[int, ...], words: int = MEAN_WORDS
) -> pa.Table:
    """Columns "text" and "label". Different seeds give different rows of one task."""
    random = np.random.default_rng(seed)
    labels = random.integers(classes, size=count)
    lengths = 1 + random.gamma(3, words / 3, count).astype(np.int64)
    ranks = zipf(random.random(lengths.sum()))
    second = 1 + 2 * np.flatnonzero(random.random(len(ranks) // 2) < 0.5)
    choice = random.geometric(0.2, len(second))
    ranks[second] = zipf((ranks[second - 1] * 0.7548776662 + choice * 0.5698402910) % 1)
    topical = np.flatnonzero(random.random(len(ranks)) < TOPICAL)
    topics = labels[np.searchsorted(np.cumsum(lengths), topical, "right")]
    ranks[topical] = 500 + zipf(random.random(len(topical))) * classes + topics
    rare = np.flatnonzero(ranks >= LISTED)
    table = pa.concat_arrays([listed(), spelled(ranks[rare])])
    ranks[rare] = LISTED + np.arange(len(rare))
    texts = pa.ListArray.from_arrays(offsets_of(lengths).astype(np.int32), table.take(ranks))
    wrong = random.random(count) < MISLABELLED
    labels[wrong] = random.integers(classes, size=wrong.sum())
    names = pa.array([f"topic{label}" for label in range(classes)])
    return pa.table({"text": pc.binary_join(texts, " "), "label": names.take(labels)})


def write_shard(path: Path, n_bytes: int, classes: int, seed: int) -> None:
    """JSON Lines, compressed if the name says so, or Parquet, with at least so much text."""
    tables: list[pa.Table] = []
    while sum(table["text"].nbytes - 4 * len(table) for table in tables) < n_bytes:
        tables.append(rows(min(BATCH_ROWS, n_bytes // 500 + 1), classes, (seed, len(tables))))
    if path.suffix == ".parquet":
        pyarrow.parquet.write_table(pa.concat_tables(tables), path, row_group_size=2 * BATCH_ROWS)
        return
    with pa.output_stream(path) as file:
        for table in tables:
            parts = '{"text": "', table["text"], '", "label": "', table["label"], '"}\n'
            lines = pc.binary_join_element_wise(*parts, "").combine_chunks()
            file.write(lines.buffers()[2][: pc.sum(pc.binary_length(lines)).as_py()])


def write(folder: Path, n_bytes: int, classes: int = 8, ending: str = ".jsonl") -> list[Path]:
    """Shards that exist are kept, so a smaller corpus is the start of a larger one."""
    folder.mkdir(parents=True, exist_ok=True)
    count = max(1, round(n_bytes / SHARD_BYTES))
    paths = [folder / f"part-{index:05}{ending}" for index in range(count)]

    def one(index: int) -> None:
        if not paths[index].exists():
            unfinished = paths[index].with_name(f".{paths[index].name}")
            write_shard(unfinished, min(n_bytes, SHARD_BYTES), classes, index + 1)
            unfinished.rename(paths[index])

    with ThreadPoolExecutor(pa.cpu_count()) as pool:
        list(pool.map(one, range(count)))
    return paths


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("size")
    parser.add_argument("--classes", type=int, default=8)
    parser.add_argument("--ending", default=".jsonl")
    args = parser.parse_args()
    write(args.folder, size("size", args.size), args.classes, args.ending)
