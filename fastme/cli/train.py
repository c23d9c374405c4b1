"""Train a classifier on labelled text."""

import argparse
import sys
from typing import Any

from fastme.cli import measuring, model_options, options
from fastme.execution.progress import training_bar


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("data", nargs="*", metavar="DATA", help="files, folders, or - for stdin")
    parser.add_argument("-o", "--output", required=True, metavar="MODEL", help="the file to write")
    parser.add_argument(
        "--warm-start", metavar="MODEL", help="go on from this model, keeping its words and classes"
    )
    options.add_common(parser, labelled=True)
    options.add_amounts(parser)
    measuring.add_routing(parser, "save the threshold at which this share of answers is right")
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


def check_model_output(path: str, inputs: list[str]) -> None:
    from fastme.io.paths import format_of
    from fastme.io.writing.writers import check_output

    check_output(path, inputs)
    if format_of(path):  # as after `train -o *.csv`
        raise ValueError(f"{path}: that names a data file; end the model's name in .fastme")


def run(args: argparse.Namespace) -> None:
    from fastme.execution.opening import open_job
    from fastme.feed import Targets
    from fastme.io.paths import expand

    own: dict[str, Any] = {}
    if args.warm_start:
        settings, own["start"] = model_options.continued(args)
    else:
        settings = model_options.settings(args)
    files = options.files(args)
    check_model_output(args.output, [*files.paths, *expand(args.unlabeled + args.out_of_scope)])
    if args.precision and args.threshold is not None:
        raise ValueError("--precision chooses the threshold; leave out --threshold")
    if args.out_of_scope and not args.precision:
        raise ValueError("--out-of-scope needs --precision")
    texts, targets, routing = files, Targets(), None
    if args.precision:
        from fastme.evaluation.labelled import LabelledFiles
        from fastme.evaluation.routing import describe, install

        rows = LabelledFiles.read(files)
        routing = measuring.route(rows, settings, args)
        if files.identity() is None:  # a pipe can be read only once
            texts, targets = (
                rows.data.texts,
                Targets(rows.data.targets(), rows.weights, None, rows.groups),
            )
        del rows
    with open_job(args.threads, args.memory, args.checkpoint, args.scheduler) as job:
        with training_bar() as progress:
            train = model_options.trainer(args, files.columns)
            model = train(texts, targets, settings, job, progress, **own)
        if advice := model.advice():
            print(f"warning: {advice}", file=sys.stderr)
        if routing:
            model.notes["columns"] = files.columns
            install(model, routing)
            print(describe(routing), file=sys.stderr)
        model.save(args.output)  # before the checkpoint goes
    print(
        f"trained on {model.notes['rows']:,} rows and {len(model.classes):,} classes; "
        f"saved {args.output}",
        file=sys.stderr,
    )
