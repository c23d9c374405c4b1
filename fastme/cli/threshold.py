"""Save in a model the threshold for a wanted precision, measured on held-out text."""

import argparse
import json
import sys

from fastme.cli import measuring, options
from fastme.cli.train import check_model_output


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("model", metavar="MODEL", help="a model file")
    parser.add_argument(
        "data", nargs="*", metavar="DATA", help="labelled rows that the model was not trained on"
    )
    parser.add_argument(
        "-o", "--output", required=True, metavar="OUT", help="the file to write; it may be MODEL"
    )
    measuring.add_routing(parser, "the share of answers that must be right", required=True)
    options.add_group(parser)
    options.add_input(parser, labelled=True)


def run(args: argparse.Namespace) -> None:
    from fastme.evaluation import routing, runs
    from fastme.models import load_model

    check_model_output(args.output, measuring.inputs(args))
    model = load_model(args.model)
    rows = measuring.read(args, model)
    examples, strays = rows.examples(model), measuring.out_of_scope(args, rows)
    found = runs.evaluate(model, examples, strays, args.threads, False).routing(args.precision)
    routing.install(model, found)
    model.save(args.output)
    print(json.dumps(found))
    print(f"{routing.describe(found)}; saved {args.output}", file=sys.stderr)
