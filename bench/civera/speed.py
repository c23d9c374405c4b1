"""EM against SciPy's products, and trigram classification against KenLM, on kyoto_ja_en."""

from argparse import Namespace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np

import fastme
from bench.civera import pairs
from bench.corpora import Split
from bench.report import Check, Row, Table, progress
from bench.timing import Repeats, seconds, timed
from fastme.arrays import Rows
from fastme.execution.matrix import Matrix
from fastme.execution.threads import Workers
from fastme.generative.em import EmSettings
from fastme.generative.mixture import LabelledCounts, Trainer

REPEATS = Repeats(runs=3, budget=3.0)
STEPS = 15
LM_ROWS = 100_000  # to train on; most of the section's time goes to writing ARPA files


class SciPyClass:
    """EM for one class in float32, over the class's own terms, with the same smoothing."""

    def __init__(self, matrix: Any, source_terms: int, n_components: int) -> None:
        counts = np.asarray(matrix.sum(axis=0)).ravel()
        used = np.flatnonzero(counts)
        self.matrix, boundary = matrix[:, used], int(np.searchsorted(used, source_terms))
        self.views = [slice(boundary), slice(boundary, None)]
        self.bases = [(counts[used][v] / counts[used][v].sum())[:, None] for v in self.views]
        draws = np.random.default_rng(0).dirichlet(np.ones(n_components), matrix.shape[0])
        self.shares = draws.astype(np.float32)

    def step(self) -> None:
        table = self.matrix.T @ self.shares
        for view, base in zip(self.views, self.bases, strict=True):
            counts = table[view]
            totals, taken = counts.sum(axis=0) + 1e-20, np.minimum(counts, 1)
            reserved = taken.sum(axis=0) + 1e-20
            counts -= taken
            counts += np.multiply(base, reserved, out=taken)
            counts /= totals
        scores = self.matrix @ np.log(table, out=table)
        scores += np.log(self.shares.sum(axis=0) + 1)
        scores -= scores.max(axis=1, keepdims=True)
        self.shares = np.exp(scores.clip(-30, out=scores), out=scores)  # no subnormal numbers
        self.shares /= self.shares.sum(axis=1, keepdims=True)


def _em_rows(train: Split) -> list[Row]:
    vectorizer = fastme.Vectorizer(dtype=np.float32)
    matrix = vectorizer.fit_transform(train.texts)
    views = np.array([0, len(vectorizer.model_.vocabularies[0]), matrix.shape[1]])
    classes, labels = np.unique(train.labels, return_inverse=True)
    every, ones = np.arange(len(labels), dtype=np.int32), np.ones(len(labels))
    data = LabelledCounts(
        Matrix.of(Rows.from_csr(matrix), Workers(1)), every, labels.astype(np.int32), ones
    )
    rows = []
    for n in (10, 50):
        progress(f"EM, {n} components")
        peers = [SciPyClass(matrix[labels == c], views[1], n) for c in range(len(classes))]
        theirs = REPEATS.best(lambda peers=peers: sum(seconds(peer.step) for peer in peers))
        with Workers() as workers:
            trainer = Trainer(data, len(classes), views, EmSettings(n, 1, STEPS, None, 0), workers)
            ours = REPEATS.best(lambda trainer=trainer: seconds(trainer.solve)) / STEPS
        rows.append(_row(f"One EM iteration, {n} components", "SciPy", ours, theirs, 4))
    return rows


def trigram_row(train: Split, test: Split) -> Row:
    import kenlm

    progress("trigrams")
    model = fastme.NgramClassifier(3).fit(*train.sample(LM_ROWS))
    texts, config = test.sample(20_000).texts, kenlm.Config()
    config.show_progress, config.arpa_complain = False, kenlm.ARPALoadComplain.NONE
    scores, theirs = np.zeros((len(model.classes_), len(texts))), 0.0
    with TemporaryDirectory() as folder:
        for field in range(2):
            split = [" ".join(model.arpa_tokens(pair[field])).encode() for pair in texts]
            for c, label in enumerate(model.classes_):
                model.save_arpa(path := Path(folder, "class.arpa"), label, field)
                score = kenlm.Model(str(path), config).score
                took, found = timed(list, map(score, split))
                theirs += min(took, seconds(list, map(score, split)))
                scores[c] += found
    ours = REPEATS.best(lambda: seconds(model.predict, texts))
    row = _row(f"Classify {len(texts):,} pairs with trigrams", "KenLM", ours, theirs, 3)
    chosen = model.classes_[(scores.T * np.log(10) + model.model_.log_priors).argmax(axis=1)]
    return row | {"Same label %": f"{100 * np.mean(chosen == model.predict(texts)):.1f}"}


def _row(job: str, peer: str, ours: float, theirs: float, target: float) -> Row:
    ratio = Check(theirs / ours, target)
    return {"Job": job, "Peer": peer, "fastme s": ours, "Peer s": theirs, "Speed-up": ratio}


def speed(args: Namespace) -> list[Table]:
    train, test = pairs("kyoto_ja_en", args.data)
    note = (
        f"EM runs on all pairs; fastme's iteration is a whole run of {STEPS}, with its start and "
        f"the export of the result, over {STEPS}. The trigrams are trained on {LM_ROWS:,} pairs. "
        "KenLM gets split text and one model at a time, and also scores unknown words; fastme "
        "starts from raw text. fastme uses every core; neither peer has threads."
    )
    return [Table("Speed on kyoto_ja_en", [*_em_rows(train), trigram_row(train, test)], note)]
