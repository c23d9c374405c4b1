"""Search for better settings of the default model, within a time limit; those given stay."""

import argparse
import os
import shlex
import sys
from typing import Any

from fastme.cli import model_options, options
from fastme.execution.progress import training_bar

_seconds = options.checked(float, lambda value: 0 < value < float("inf"), "a positive number")
_METRICS = ("accuracy", "micro_f1", "macro_f1", "log_loss")
# The input options that take one plain value, each named as its argument of `Files`.
_PLAIN = (
    "format",
    "encoding",
    "delimiter",
    "quote",
    "escape",
    "sheet",
    "label_separator",
    "exact_labels",
    "parallel",
)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("data", nargs="*", metavar="DATA", help="files, folders, or - for stdin")
    parser.add_argument("-o", "--output", metavar="MODEL", help="save the best model there")
    parser.add_argument(
        "--seconds", type=_seconds, default=10.0, metavar="N", help="the time limit (default: 10)"
    )
    parser.add_argument(
        "--metric",
        choices=_METRICS,
        help="default: accuracy; micro_f1 for sets of labels; log_loss for soft labels",
    )
    parser.add_argument(
        "--validation",
        action="append",
        default=[],
        metavar="FILE",
        help="compare settings on these rows, not by cross-validation; repeat it for several files",
    )
    parser.add_argument("--memory", metavar="SIZE", help="as for train")
    options.add_common(parser, labelled=True)
    options.add_amounts(parser)
    model_options.add(parser, ["maxent"])


def run(args: argparse.Namespace) -> None:
    from dataclasses import replace

    from fastme.cli.train import check_model_output
    from fastme.execution.opening import open_job
    from fastme.feed import Targets
    from fastme.io.reading.files import Files
    from fastme.io.reading.splits import Request
    from fastme.tuning.result import arguments
    from fastme.tuning.search import tune

    given, files, validation = model_options.given(args), options.files(args), None
    if args.validation:
        reading = replace(options.read_options(args), classes=())
        validation = Files.of(args.validation, Request(reading, args.text, args.label))
    if args.output is not None:
        check_model_output(args.output, files.paths + (validation.paths if validation else []))
    settings = model_options.settings(args)
    with open_job(args.threads, args.memory) as job, training_bar() as progress:
        model, result = tune(
            files,
            Targets(),
            settings,
            job,
            seconds=args.seconds,
            metric=args.metric,
            validation=validation,
            fixed=given,
            progress=progress,
        )
    print(result, file=sys.stderr)
    chosen = given | result.changes
    shared = {"threshold": args.threshold, "random_state": args.seed or None}
    keywords = chosen | {name: value for name, value in shared.items() if value is not None}
    print(_command(args, chosen))
    print(f"fastme.TextClassifier({arguments(keywords)}).fit({_files(args)})")
    if args.output is not None:
        model.save(args.output)
        print(f"saved {args.output}", file=sys.stderr)


def _command(args: argparse.Namespace, chosen: dict[str, Any]) -> str:
    """The `fastme train` command for these settings."""
    pairs: list[tuple[str, Any]] = [("-o", args.output or "model.fastme")]
    pairs += [
        (f"--{name}", it)
        for name in ("text", "label", "weight", "group")
        for it in vars(args)[name]
    ]
    pairs += [("--class", "=".join(pair)) for pair in args.class_files]
    for name in (*_PLAIN, "no_header", "soft_label", "threshold"):
        if (value := vars(args)[name]) is not None and value is not False:
            pairs.append(("--" + name.replace("_", "-"), value))
    pairs += [("--seed", args.seed)] * bool(args.seed)
    pairs += model_options.as_options(args.model, chosen)
    words = [os.path.join(os.curdir, p) if p[:1] == "-" and p != "-" else p for p in args.data]
    for flag, value in pairs:
        if value is True:
            words.append(flag)
        else:
            words += [f"{flag}={value}"] if str(value).startswith("-") else [flag, str(value)]
    return shlex.join(["fastme", "train", *words])


def _files(args: argparse.Namespace) -> str:
    """The Python for `options.files(args)`."""
    given = {name: vars(args)[name] for name in ("text", "label", "weight", "group")}
    found: dict[str, Any] = {
        k: columns[0] if len(columns) == 1 else columns for k, columns in given.items()
    }
    for name, path in args.class_files:
        found.setdefault("classes", {}).setdefault(name, []).append(path)
    if args.soft_label:
        *name, column = args.soft_label.split("=", 1)
        found["soft_label"] = {name[0]: column} if any(name) else column
    found |= {name: vars(args)[name] for name in _PLAIN}
    words = [*map(repr, args.data), *(f"{k}={v!r}" for k, v in found.items() if v)]
    return f"fastme.Files({', '.join(words + ['header=False'] * args.no_header)})"
