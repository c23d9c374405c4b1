"""Train a classifier on labelled text."""

import argparse
import sys

from ..progress import training_bar
from . import options

_strength = options.checked(
    lambda text: text if text == "auto" else float(text),
    lambda value: value == "auto" or 0 < value < float("inf"),
    "'auto' or a positive number",
)
_seed = options.checked(int, lambda value: 0 <= value < 2**32, "a whole number from 0 to 2^32 - 1")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("data", nargs="+", metavar="DATA", help="files, folders, or - for stdin")
    parser.add_argument("-o", "--output", required=True, metavar="MODEL", help="the file to write")
    parser.add_argument(
        "-C", type=_strength, default="auto", help="inverse regularisation (default: auto)"
    )
    parser.add_argument(
        "--class-weight", choices=["balanced"], help="give every class the same total weight"
    )
    parser.add_argument("--seed", type=_seed, default=0, metavar="N", help="default: 0")
    options.add_common(parser, labelled=True)


def run(args: argparse.Namespace) -> None:
    from ..io.dataset import read_dataset
    from ..io.formats import format_of
    from ..io.writers import check_output
    from ..models import default

    check_output(args.output, args.data)
    if format_of(args.output):  # as after `train -o *.csv`
        raise ValueError(f"{args.output}: that names a data file; end the model's name in .fastme")
    data = read_dataset(args.data, options.read_options(args), args.text, args.label)
    settings = default.Settings(
        C=args.C, class_weight=args.class_weight, threshold=args.threshold, random_state=args.seed
    )
    with training_bar() as report:
        model = default.train(
            data.texts, data.targets(), settings, threads=args.threads, progress=report
        )
    model.notes["columns"] = data.columns
    model.save(args.output)
    print(
        f"trained on {len(data.texts):,} rows and {len(model.classes):,} classes; "
        f"saved {args.output}",
        file=sys.stderr,
    )
