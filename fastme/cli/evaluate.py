"""Measure a model on labelled text, or cross-validate on one file."""

import argparse
import json
import os
import sys
from typing import TYPE_CHECKING

from fastme import checks
from fastme.cli import measuring, model_options, options

if TYPE_CHECKING:
    from fastme.evaluation.result import Evaluation

_folds = options.checked(int, lambda value: value >= 2, "a whole number from 2")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.usage = "%(prog)s MODEL DATA... [options]\n       %(prog)s DATA... --folds K [options]"
    parser.add_argument(
        "data",
        nargs="*",
        metavar="[MODEL] DATA",
        help="the model, unless --folds is given; then files, folders, or - for stdin",
    )
    parser.add_argument(
        "--folds", type=_folds, metavar="K", help="cross-validate, with train's model options"
    )
    parser.add_argument("--json", action="store_true", help="print every figure as JSON")
    parser.add_argument("--report", metavar="PAGE", help="also write a self-contained .html page")
    parser.add_argument(
        "--review",
        metavar="OUT",
        help="write the conflicting and probably mislabelled rows to a .csv, .xlsx or .jsonl file",
    )
    measuring.add_routing(parser, "recommend a threshold for this precision")
    options.add_common(parser, labelled=True)
    parser.add_argument(
        "--weight", nargs=1, default=[], metavar="COL", help="with --folds: each row's weight"
    )
    parser.add_argument(
        "--keep",
        action="append",
        default=[],
        metavar="COL",
        help="copy it, such as an id, into --review; repeat it for several",
    )
    parser.add_argument("--memory", metavar="SIZE", help="as for train")
    options.add_group(parser)
    model_options.add(parser)


def run(args: argparse.Namespace) -> None:
    from fastme.evaluation import routing
    from fastme.io.writing.writers import check_output, output_format

    for path in filter(None, (args.report, args.review)):
        check_output(path, measuring.inputs(args))
    if args.report and not args.report.lower().endswith((".html", ".htm")):
        raise ValueError(f"{args.report}: the report's name must end in .html")
    if args.keep and not args.review:
        raise ValueError("--keep needs --review")
    if args.memory:
        checks.size("memory", args.memory)
    if args.review:
        output_format(args.review)
    names = [os.path.basename(os.path.normpath(path)) for path in args.data]
    names += [name for name, _ in args.class_files]
    result = _cross_validate(args) if args.folds else _evaluate(args)

    if args.report:
        title = ", ".join(names) if args.folds else f"{names[0]} on {', '.join(names[1:])}"
        result.save_report(args.report, args.precision or 0.95, title)
        print(f"wrote {args.report}", file=sys.stderr)
    if args.review:
        result.save_review(args.review)
        print(f"wrote {args.review}", file=sys.stderr)
    found = result.curve.find(args.precision) if args.precision else None
    if args.json:
        print(json.dumps(result.summary | ({"routing": found} if args.precision else {})))
    else:
        print(result)
        if found:
            print(f"\n{routing.describe(found)}")
    if args.precision and not found:
        raise ValueError(result.curve.why_not(args.precision))


def _evaluate(args: argparse.Namespace) -> "Evaluation":
    from fastme.evaluation.runs import evaluate
    from fastme.models import load_model

    if len(args.data) < (1 if args.class_files else 2):
        raise ValueError("give a model and then labelled data, or cross-validate with --folds 5")
    flags = model_options.flags_given(args)
    flags += ["--model"] * (args.model != "maxent") + ["--seed"] * bool(args.seed)
    flags += ["--weight"] * len(args.weight)
    if flags:
        raise ValueError(f"{flags[0]} is for training, so it needs --folds and no model file")
    model = load_model(args.data.pop(0))
    if args.threshold is not None:
        model.threshold = args.threshold
    rows = measuring.read(args, model)
    examples, strays = rows.examples(model), measuring.out_of_scope(args, rows)
    return evaluate(model, examples, strays, args.threads, explained=bool(args.report))


def _cross_validate(args: argparse.Namespace) -> "Evaluation":
    from fastme.evaluation.runs import cross_validate
    from fastme.execution.progress import training_bar
    from fastme.text.tokenizer import Tokenizer

    if args.data and args.data[0].endswith(".fastme"):
        raise ValueError(f"--folds trains its own models; leave out {args.data[0]}")
    settings = model_options.settings(args)
    rows = measuring.read(args)
    examples = rows.examples(Tokenizer())
    with training_bar() as progress:
        return cross_validate(
            measuring.trainer(rows, examples, settings, args),
            examples,
            Tokenizer(),
            args.folds,
            measuring.out_of_scope(args, rows),
            args.seed,
            args.threads,
            explained=bool(args.report),
            progress=progress,
        )
