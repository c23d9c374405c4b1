"""The other public features, each on a small and a large input."""

import pickle
import subprocess
import sys
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np
from sklearn.feature_extraction.text import HashingVectorizer
from sklearn.feature_selection import SelectKBest, chi2

import fastme
from bench import corpora
from bench.civera import speed as civera
from bench.fragos import scipy_scaling
from bench.peers import THREADS, contenders, solvers
from bench.peers.contenders import FASTME, SKLEARN_UNIGRAMS, count_vectorizer
from bench.peers.sets import Dataset
from bench.tasks import halves
from bench.timing import Command
from bench.untuned.gaps import Bench, Gap, Limit
from bench.untuned.inputs import Shape
from bench.zhang import speed as zhang

SIZES = Shape("small", rows=500, classes=4), Shape("large", classes=4)
STEPS = 15  # of EM and of iterative scaling


def at_both_sizes(jobs: Callable[[Bench, Dataset], Iterator[Gap]]) -> Callable[..., Iterator[Gap]]:
    return lambda bench: (gap for size in SIZES for gap in jobs(bench, bench.dataset(size)))


def _race(
    bench: Bench, dataset: Dataset, job: str, limit: Limit, ours: Callable, peers: dict[str, Any]
) -> Gap:
    theirs = {name: bench.best(call) for name, call in peers.items()}
    return Gap(job, dataset.name, bench.best(ours), theirs, limit)


def _counts(dataset: Dataset, **settings: Any) -> tuple[Any, np.ndarray]:
    texts, labels = dataset.raw("train")
    matrix = fastme.Vectorizer(**settings).fit_transform(texts).sorted_indices()
    return matrix, np.unique(labels, return_inverse=True)[1]


@at_both_sizes
def vectorizer(bench: Bench, dataset: Dataset) -> Iterator[Gap]:
    texts = dataset.raw("train").texts
    ours, counter = fastme.Vectorizer((1, 2)), count_vectorizer(dataset)
    hasher = HashingVectorizer(ngram_range=(1, 2), norm=None, alternate_sign=False)
    for method in ("fit_transform", "transform"):
        call, *calls = (partial(getattr(v, method), texts) for v in (ours, counter, hasher))
        peers = dict(zip(["CountVectorizer", "HashingVectorizer"], calls, strict=True))
        yield _race(bench, dataset, f"Vectorizer.{method}", bench.scanning(texts), call, peers)


@at_both_sizes
def maxent(bench: Bench, dataset: Dataset) -> Iterator[Gap]:
    X, y = _counts(dataset, weighting="tfidf", dtype=np.float64)
    problem = solvers.Problem(X, y)
    ours, theirs = (solve(problem, bench.repeats) for solve in (solvers.maxent, solvers.liblinear))
    peers, limit = {"LIBLINEAR": theirs.seconds}, bench.reading_matrix(X)
    yield Gap("MaxEnt.fit, to 0.1%", dataset.name, ours.seconds, peers, limit, theirs.setting)
    model = fastme.MaxEnt().fit(X, y)
    weights = np.ascontiguousarray(model.coef_.T, np.float64)
    peers = {"SciPy": lambda: (X @ weights).argmax(axis=1)}
    yield _race(bench, dataset, "MaxEnt.predict", limit, partial(model.predict, X), peers)

    texts = dataset.raw("train").texts

    def scaled() -> None:
        counts = count_vectorizer(dataset, 1, binary=True).fit_transform(texts)
        chosen = counts[:, np.argsort(-chi2(counts, y % 2)[0])[:2000]].astype(float)
        scipy_scaling.iis(chosen, y % 2 == 1, STEPS)

    # So tight a tolerance makes it take every step, as the peer does.
    fit = fastme.WeightedMaxEntClassifier(weighting="binary", max_iter=STEPS, tol=1e-12).fit
    job, peers = "WeightedMaxEntClassifier.fit", {"CountVectorizer + SciPy": scaled}
    yield _race(bench, dataset, job, bench.scanning(texts), partial(fit, texts, y % 2), peers)


@at_both_sizes
def selection(bench: Bench, dataset: Dataset) -> Iterator[Gap]:
    X, y = _counts(dataset)
    k = min(zhang.PICKS, X.shape[1])
    jobs = {
        "term_scores": (partial(fastme.term_scores, X, y), {"chi2": partial(chi2, X, y)}),
        "TermSelector": (
            partial(fastme.TermSelector("chi2", k).fit_transform, X, y),
            {"SelectKBest": partial(SelectKBest(chi2, k=k).fit_transform, X, y)},
        ),
        "TermSelector, MMR": (
            partial(fastme.TermSelector("ece", k, mmr_lambda=0.5).fit, X, y),
            {"SciPy": partial(zhang.scipy_mmr, X, y)} if k == zhang.PICKS else {},
        ),
        "ContextExpander.fit": (
            partial(fastme.ContextExpander(zhang.NEIGHBORS).fit, X),
            {"SciPy": partial(zhang.scipy_graph, X)},
        ),
    }
    for job, (ours, peers) in jobs.items():
        yield _race(bench, dataset, job, bench.reading_matrix(X), ours, peers)


def _scipy_em(matrix: Any, steps: int) -> None:
    mixture = civera.SciPyClass(matrix, matrix.shape[1], 10)
    for _ in range(steps):
        mixture.step()


@at_both_sizes
def mixtures(bench: Bench, dataset: Dataset) -> Iterator[Gap]:
    (X, y), (texts, labels) = _counts(dataset), dataset.raw("train")
    clusters = fastme.MultinomialMixture(10, n_init=1, max_iter=STEPS)
    peers = {"SciPy": partial(_scipy_em, X, len(clusters.fit(X).log_likelihoods_))}
    limit = bench.reading_matrix(X)
    yield _race(bench, dataset, "MultinomialMixture.fit", limit, partial(clusters.fit, X), peers)

    counter = count_vectorizer(dataset, 1, dtype=np.float32)

    def by_class() -> None:
        counts = counter.fit_transform(texts)
        for label in np.unique(y):
            _scipy_em(counts[y == label], STEPS)

    model, limit = fastme.MixtureClassifier(10, n_init=1, max_iter=STEPS), bench.scanning(texts)
    fit, peers = partial(model.fit, texts, labels), {"CountVectorizer + SciPy": by_class}
    yield _race(bench, dataset, "MixtureClassifier.fit", limit, fit, peers)
    table = np.ones((len(counter.vocabulary_), 10 * len(dataset.classes)), np.float32)
    peers = {"CountVectorizer + SciPy": lambda: counter.transform(texts) @ table}
    predict = partial(model.predict, texts)
    yield _race(bench, dataset, "MixtureClassifier.predict", limit, predict, peers)


@at_both_sizes
def ngrams(bench: Bench, dataset: Dataset) -> Iterator[Gap]:
    train, test = dataset.raw("train"), dataset.raw("test")
    fit, counter = partial(fastme.NgramClassifier(3).fit, *train), count_vectorizer(dataset, 3)
    peers = {"CountVectorizer, counting only": partial(counter.fit, train.texts)}
    yield _race(bench, dataset, "NgramClassifier.fit", bench.scanning(train.texts), fit, peers)
    row = civera.trigram_row(*(s._replace(texts=halves(s.texts)) for s in (train, test)))
    peers, limit = {"KenLM": row["Peer s"]}, bench.scanning(test.texts)
    yield Gap("NgramClassifier.predict", dataset.name, row["fastme s"], peers, limit)


@at_both_sizes
def models(bench: Bench, dataset: Dataset) -> Iterator[Gap]:
    train, text = dataset.raw("train"), dataset.raw("test").texts[0]
    ours, pipeline = FASTME.fit(dataset, train), SKLEARN_UNIGRAMS.fit(dataset, train)
    names, weights = pipeline[0].get_feature_names_out(), pipeline[-1].coef_

    def explained() -> list[tuple[float, str]]:
        row = pipeline[1].transform(pipeline[0].transform([text]))
        parts = weights[:, row.indices] * row.data
        return sorted(zip(parts[parts.sum(axis=1).argmax()], names[row.indices], strict=True))

    peers = {"scikit-learn, value × weight": explained}
    yield _race(
        bench, dataset, "explain", bench.scanning([text]), lambda: ours.explain(text), peers
    )

    ours.save(dataset.model_file)
    (pickled := dataset.folder / "pipeline.pickle").write_bytes(pickle.dumps(pipeline))
    peers = {"pickle of a unigram pipeline": lambda: pickle.loads(pickled.read_bytes())}
    limit = bench.reading(dataset.model_file.stat().st_size)
    yield _race(bench, dataset, "load", limit, partial(fastme.load, dataset.model_file), peers)


def _python(code: str, *arguments: object) -> Callable[[], object]:
    words = [sys.executable, "-c", f"from sys import argv; {code}", *map(str, arguments)]
    return partial(subprocess.run, words, check=True, stdout=subprocess.DEVNULL)


@at_both_sizes
def commands(bench: Bench, dataset: Dataset) -> Iterator[Gap]:
    """The peers' packages have no native command, so they too start Python."""
    fasttext, vw = contenders.quickest(dataset)
    folder, vw_model = dataset.folder, dataset.folder / "model.vw"
    limits = {split: bench.starting(dataset.raw(split).texts) for split in ("train", "test")}
    for split in limits:
        corpora.write(dataset.raw(split), folder / f"{split}.jsonl")
        fasttext.write(dataset, split, folder / f"{split}.ft")
        vw.write(dataset, split, folder / f"{split}.vw")
    run_vw = (
        "from vowpalwabbit import Workspace; Workspace(arg_list=['--quiet', *argv[1:]]).finish()"
    )
    train_fasttext = (
        f"import fasttext; fasttext.train_supervised(argv[1], dim={fasttext.dim}, "
        f"epoch={fasttext.epoch}, lr={fasttext.lr}, wordNgrams=2, thread={THREADS}, verbose=0)"
        ".save_model(argv[2])"
    )
    peers = {
        vw.name: _python(run_vw, "-d", folder / "train.vw", "-f", vw_model, *vw.options(dataset)),
        fasttext.name: _python(train_fasttext, folder / "train.ft", dataset.fasttext_file),
    }
    ours = Command("train", folder / "train.jsonl", "-o", dataset.model_file)
    yield _race(bench, dataset, "fastme train", limits["train"], ours, peers)

    predict_fasttext = (
        "import fasttext; lines = open(argv[2]).read().splitlines();"
        "print(*fasttext.load_model(argv[1]).predict(lines)[0], sep='\\n')"
    )
    answers = folder / "answers.jsonl"
    peers = {
        vw.name: _python(
            run_vw, "-t", "-i", vw_model, "-d", folder / "test.vw", "-p", folder / "p"
        ),
        fasttext.name: _python(predict_fasttext, dataset.fasttext_file, folder / "test.ft"),
    }
    ours = Command("predict", dataset.model_file, folder / "test.jsonl", "-o", answers)
    yield _race(bench, dataset, "fastme predict", limits["test"], ours, peers)
