"""Label text: one result for each input row, in order."""

import argparse

from fastme.cli import options


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("model", metavar="MODEL")
    parser.add_argument(
        "data",
        nargs="*",
        default=["-"],
        metavar="DATA",
        help="files, globs or folders (default: stdin)",
    )
    parser.add_argument(
        "-o",
        "--output",
        metavar="OUT",
        default="-",
        help="a .jsonl, .csv, .tsv, .parquet or .xlsx file, or DIR/ for one shard an input "
        "(default: JSON lines on stdout)",
    )
    parser.add_argument(
        "--output-format",
        metavar="ENDING",
        help="for DIR/ or stdout, such as jsonl.zst or parquet (default for DIR/: as each input)",
    )
    parser.add_argument(
        "--no-formula-guard",
        action="store_true",
        help="in CSV and TSV, put no apostrophe before text that a spreadsheet would run",
    )
    parser.add_argument("--top-k", type=options.count, metavar="K", help="add the K best labels")
    parser.add_argument(
        "--score", action="append", metavar="LABEL", help="add this label's probability; repeat it"
    )
    parser.add_argument(
        "--top",
        metavar="SHARE",
        help="write only this share of all the rows, such as 10%%: those with the highest --score",
    )
    parser.add_argument(
        "--keep",
        action="append",
        default=[],
        metavar="COL",
        help="copy an input column to the output; repeat it, or pass 'all'",
    )
    parser.add_argument("--prefix", default="", help="put this before the results' column names")
    parser.add_argument(
        "--scheduler", metavar="ADDRESS", help="score the shards on a Dask cluster, or 'local'"
    )
    options.add_common(parser, labelled=False)


def run(args: argparse.Namespace) -> None:
    from fastme.io.source import log
    from fastme.scoring.files import predict_files

    summary = predict_files(
        args.model,
        args.data,
        args.output,
        text=args.text,
        keep=args.keep,
        top_k=args.top_k,
        score=args.score,
        top=args.top,
        threshold=args.threshold,
        prefix=args.prefix,
        output_format=args.output_format,
        formula_guard=not args.no_formula_guard,
        format=args.format,
        encoding=args.encoding,
        header=not args.no_header,
        delimiter=args.delimiter,
        quote=args.quote,
        escape=args.escape,
        sheet=args.sheet,
        parallel=args.parallel,
        scheduler=args.scheduler,
        n_jobs=args.threads,
        verbose=None,
    )
    if args.top:
        log.info(f"kept {summary.written:,} of {summary.rows:,} rows")
    if summary.skipped:
        log.info(f"{summary.skipped:,} of {len(summary.files):,} shards were already finished")
