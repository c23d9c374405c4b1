"""Training and prediction with the default model, by script and by shape of input."""

from collections.abc import Iterator

import pyarrow as pa

import fastme
from bench.peers import contenders, fasttext_new, jobs
from bench.peers.contenders import FASTME
from bench.peers.sets import Dataset
from bench.untuned.gaps import Bench, Gap, Limit, bare_scan, size_of
from bench.untuned.inputs import SCRIPTS, Shape


def scripts(bench: Bench) -> Iterator[Gap]:
    for script in SCRIPTS:
        dataset = bench.dataset(Shape(script, script=script))
        texts = dataset.raw("train").texts
        limit = bench.reading(size_of(texts)) if script == "ASCII" else bench.scanning(texts)
        yield Gap("scan", script, bench.best(bare_scan, texts), {}, limit)
        yield from _race(bench, dataset)


def lengths(bench: Bench) -> Iterator[Gap]:
    yield from _race(bench, bench.dataset(Shape("3 words a text", rows=100_000, words=3)))
    yield from _race(bench, bench.dataset(Shape("10,000 words a text", rows=100, words=10_000)))


def classes(bench: Bench) -> Iterator[Gap]:
    yield from _race(bench, bench.dataset(Shape("2 classes", classes=2)))
    yield from _race(bench, bench.dataset(Shape("2,000 classes", rows=10_000, classes=2000)))


def _race(bench: Bench, dataset: Dataset) -> Iterator[Gap]:
    fasttext, vw = contenders.quickest(dataset)
    fits = {
        who: jobs.measure(who, dataset, bench.repeats, predict=who is not vw)
        for who in (FASTME, fasttext, vw)
    }
    accuracies = "; ".join(f"{who.name} {fit.accuracy:.0f}%" for who, fit in fits.items())
    ours, name = fits.pop(FASTME), dataset.name
    peers = {peer.name: fit.seconds for peer, fit in fits.items()}
    limit = bench.scanning(dataset.raw("train").texts)
    yield Gap("train", name, ours.seconds, peers, limit, accuracies)

    predictors = {fasttext.name: vars(fits[fasttext])}
    if bench.fasttext_new:
        predictors["fasttext-new"] = fasttext_new.measure(
            bench.fasttext_new, dataset, bench.repeats
        )
    dataset.fasttext_file.unlink()
    texts = dataset.raw("test").texts
    limit = bench.scanning(texts)
    peers = {peer: figures["batch_seconds"] for peer, figures in predictors.items()}
    yield Gap("predict a list", name, ours.batch_seconds, peers, limit)
    arrow = bench.best(fastme.load(dataset.model_file).predict, pa.array(texts))
    remark = f"{arrow / ours.batch_seconds:.2f} of the list's time"
    yield Gap("predict Arrow", name, arrow, peers, limit, remark)

    peers = {peer: figures["call_microseconds"] / 1e6 for peer, figures in predictors.items()}
    limit = Limit(limit.name, limit.seconds / len(texts))
    yield Gap("predict one row", name, ours.call_microseconds / 1e6, peers, limit)
