"""Measure a model on labelled text."""

import argparse
import json

from . import options


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("model", metavar="MODEL")
    parser.add_argument("data", nargs="*", metavar="DATA", help="files, folders, or - for stdin")
    parser.add_argument("--json", action="store_true", help="print every figure as JSON")
    options.add_common(parser, labelled=True)


def run(args: argparse.Namespace) -> None:
    import numpy as np

    from ..evaluation import summarize_multilabel, summarize_single_label
    from ..io.dataset import read_dataset
    from ..io.labels import match_classes
    from ..models import load_model
    from . import decisions
    from .table import format_summary

    model = load_model(args.model)
    trained = decisions.trained_columns(model)
    data = read_dataset(
        args.data, options.read_options(args), args.text, args.label, trained, model.multilabel
    )
    classes, codes = match_classes(data.labels, model.classes.tolist())

    def widen(matrix: np.ndarray) -> np.ndarray:
        """Add columns of zeros for the labels that the model does not know."""
        return np.pad(matrix, [(0, 0), (0, len(classes) - len(model.classes))])

    if model.multilabel:
        chosen, scores = decisions.label_sets(model, data.texts, args.threshold, args.threads)
        truth = np.zeros((len(data.texts), len(classes)), bool)
        truth[data.labels.rows, codes] = True
        summary = summarize_multilabel(classes, truth, widen(chosen), widen(scores))
    else:
        best = decisions.best_classes(model, data.texts, 1, args.threshold, args.threads)[0]
        scores = model.predict_proba(data.texts, threads=args.threads)
        summary = summarize_single_label(classes, codes, best, widen(scores))
    print(json.dumps(summary) if args.json else format_summary(summary))
