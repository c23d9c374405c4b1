"""What incremental EM costs in accuracy, against one fit on the same rows."""

from argparse import Namespace

import fastme
from bench.civera import pairs
from bench.corpora import Split
from bench.report import Row, Table, progress

BATCH_ROWS = 1000


def _in_batches(rows: Split) -> fastme.MixtureClassifier:
    model = fastme.MixtureClassifier()
    for at in range(0, len(rows.texts), BATCH_ROWS):
        model.partial_fit(rows.texts[at : at + BATCH_ROWS], rows.labels[at : at + BATCH_ROWS])
    return model


def batches(args: Namespace) -> list[Table]:
    rows: list[Row] = []
    for name in args.corpora:
        progress(f"{name}, in batches")
        train, test = pairs(name, args.data)
        models = {
            "One fit": fastme.MixtureClassifier().fit(*train),
            "Batches in file order": _in_batches(train),
            "Shuffled batches": _in_batches(train.sample()),
        }
        errors = {how: f"{100 - 100 * model.score(*test):.2f}" for how, model in models.items()}
        rows.append({"Corpus": name, **errors})
    return [Table("partial_fit", rows, "Test error in percent.")]
