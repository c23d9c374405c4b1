"""What `evaluate`, `threshold` and `train --precision` share."""

import argparse
from typing import TYPE_CHECKING, Any

from fastme.cli import model_options, options

if TYPE_CHECKING:
    import numpy as np

    from fastme.evaluation.examples import Examples
    from fastme.evaluation.labelled import LabelledFiles
    from fastme.evaluation.runs import FitRows
    from fastme.models.base import TextModel
    from fastme.models.settings import ClassifierSettings

_precision = options.checked(float, lambda value: 0 < value < 1, "above 0 and below 1, as 0.95 is")


def add_routing(parser: argparse.ArgumentParser, help: str, required: bool = False) -> None:
    parser.add_argument("--precision", type=_precision, required=required, metavar="P", help=help)
    parser.add_argument(
        "--out-of-scope",
        action="append",
        default=[],
        metavar="FILE",
        help="texts that belong to no class, so that any answer to them is a mistake",
    )


def inputs(args: argparse.Namespace) -> list[str]:
    """Every file that an output must not replace."""
    from fastme.io.paths import expand

    others = [*args.out_of_scope, *getattr(args, "unlabeled", ())]
    return expand([*args.data, *(path for _, path in args.class_files), *others])


def read(args: argparse.Namespace, model: "TextModel | None" = None) -> "LabelledFiles":
    """The labelled rows, from the columns that `model` was trained on if there is one."""
    from fastme.evaluation.labelled import LabelledFiles
    from fastme.io.columns import trained_columns
    from fastme.io.reading.files import Files
    from fastme.io.reading.splits import Request

    trained = trained_columns(model) if model else {}
    weight, keep = getattr(args, "weight", ()), getattr(args, "keep", ())
    request = Request(
        options.read_options(args), args.text, args.label, (), weight, trained, args.group, keep
    )
    return LabelledFiles.read(Files.of(args.data, request), model.multilabel if model else None)


def out_of_scope(args: argparse.Namespace, rows: "LabelledFiles") -> Any:
    from fastme.io.reading.unlabeled import read_unlabeled

    if not args.out_of_scope:
        return None
    texts = read_unlabeled(args.out_of_scope, options.read_options(args), rows.data.columns)
    names = getattr(rows.data.texts, "column_names", None)
    return texts.rename_columns(names) if names else texts


def trainer(
    rows: "LabelledFiles",
    examples: "Examples",
    settings: "ClassifierSettings",
    args: argparse.Namespace,
) -> "FitRows":
    """Trains on some of the rows, on this machine, as `train` would on all."""
    from fastme.evaluation.examples import EXAMPLE_BYTES
    from fastme.execution.opening import open_job

    def fit(some: "np.ndarray") -> "TextModel":
        with open_job(args.threads, args.memory) as job:
            job.reserved = EXAMPLE_BYTES * len(examples)
            train = model_options.trainer(args, rows.data.columns)
            return train(
                examples.fields.take(some), examples.targets(some, rows.weights), settings, job
            )

    return fit


def route(
    rows: "LabelledFiles", settings: "ClassifierSettings", args: argparse.Namespace
) -> dict[str, Any]:
    """The threshold for `train --precision`, by cross-validation."""
    from fastme.evaluation.runs import route_by_folds
    from fastme.execution.progress import training_bar
    from fastme.text.tokenizer import Tokenizer

    examples, strays = rows.examples(Tokenizer()), out_of_scope(args, rows)
    with training_bar() as progress:
        rest = args.precision, strays, args.seed, args.threads, progress
        return route_by_folds(trainer(rows, examples, settings, args), examples, Tokenizer(), *rest)
