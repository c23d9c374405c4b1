"""Train a classifier on labelled text."""

import argparse
import sys

from ..progress import training_bar
from . import model_options, options
from .kinds import KINDS


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("data", nargs="*", metavar="DATA", help="files, folders, or - for stdin")
    parser.add_argument("-o", "--output", required=True, metavar="MODEL", help="the file to write")
    options.add_common(parser, labelled=True)
    options.add_amounts(parser)
    model_options.add(parser)
    group = parser.add_argument_group("large corpora", "The model depends on none of these.")
    group.add_argument(
        "--memory",
        metavar="SIZE",
        help="such as 2GB; the rest spills to $TMPDIR (default: half of what this machine has)",
    )
    group.add_argument(
        "--checkpoint", metavar="DIR", help="save progress there, and resume from what it holds"
    )
    group.add_argument(
        "--scheduler", metavar="ADDRESS", help="a Dask scheduler, or 'local' to start one"
    )


def run(args: argparse.Namespace) -> None:
    from ..distributed.opening import open_job
    from ..io.paths import expand, format_of
    from ..io.writers import check_output

    given, files = model_options.given(args), options.files(args)
    check_output(args.output, [*files.paths, *expand(given.get("unlabeled", []))])
    if format_of(args.output):  # as after `train -o *.csv`
        raise ValueError(f"{args.output}: that names a data file; end the model's name in .fastme")
    args.columns = files.columns
    with open_job(args.threads, args.memory, args.checkpoint, args.scheduler) as job:
        with training_bar() as progress:
            model = KINDS[args.model].train(files, None, given, args, job=job, progress=progress)
        model.save(args.output)  # before the checkpoint goes
    print(
        f"trained on {model.notes['rows']:,} rows and {len(model.classes):,} classes; "
        f"saved {args.output}",
        file=sys.stderr,
    )
