"""Label text: one result for each input row, in order."""

import argparse
import sys

from . import options


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("model", metavar="MODEL")
    parser.add_argument(
        "data", nargs="*", default=["-"], metavar="DATA", help="files or folders (default: stdin)"
    )
    parser.add_argument(
        "-o",
        "--output",
        metavar="OUT",
        help="a .jsonl, .csv, .tsv, .parquet or .xlsx file (default: JSON lines on stdout)",
    )
    parser.add_argument("--top-k", type=options.count, metavar="K", help="add the K best labels")
    parser.add_argument("--score", metavar="LABEL", help="add this label's probability")
    parser.add_argument(
        "--keep",
        action="append",
        default=[],
        metavar="COL",
        help="copy an input column to the output; repeat it, or pass 'all'",
    )
    parser.add_argument("--prefix", default="", help="put this before the results' column names")
    options.add_common(parser, labelled=False)


def run(args: argparse.Namespace) -> None:
    from contextlib import closing, nullcontext

    from ..io.formats import inputs
    from ..io.writers import check_output, output_format, write_tables
    from ..models import load_model
    from ..store.atomic import replacing
    from .results import result_tables

    path = None if args.output == "-" else args.output
    given, args.data = args.data, inputs(args.data, options.read_options(args))
    if path:
        check_output(path, [args.model, *given, *(p for p in args.data if isinstance(p, str))])
    format = output_format(path)
    model = load_model(args.model)
    with (
        closing(result_tables(model, args, flat=format not in ("jsonl", "parquet"))) as tables,
        replacing(path) if path else nullcontext(sys.stdout.buffer) as file,
    ):
        write_tables(tables, format, file)
