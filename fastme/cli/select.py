"""Rank the words of labelled text by how much they say about the label."""

import argparse
import json

from fastme.cli import options
from fastme.models import crmr, default


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("data", nargs="*", metavar="DATA", help="files, folders, or - for stdin")
    add("--criterion", choices=default.CRITERIA, help="default: chi2")
    add("-k", "--top-k", type=options.count, default=50, metavar="K", help="default: 50")
    add(
        "--mmr-lambda",
        type=options.probability,
        metavar="L",
        help="mmr's weight on relevance against overlap (default: 0.5)",
    )
    add("--min-df", type=options.count, default=1, metavar="N", help="skip words in fewer rows")
    add("--stop-words", choices=["english"], help="skip these words")
    add("--max-vocabulary", type=options.count, metavar="N", help="as for train")
    add("--memory", metavar="SIZE", help="as for train")
    add("--json", action="store_true", help="print JSON lines, not tab-separated columns")
    options.add_input(parser, labelled=True)


def run(args: argparse.Namespace) -> None:
    from fastme.execution.opening import open_job
    from fastme.io.reading.files import Files
    from fastme.io.reading.splits import Request

    criterion, weight = args.criterion, args.mmr_lambda
    if weight is not None and criterion not in (None, "ece", "mmr"):
        raise ValueError(f"--mmr-lambda does not apply to --criterion {criterion}")
    if criterion == "mmr" or weight is not None:
        criterion, weight = "ece", 0.5 if weight is None else weight
    files = Files.of(args.data, Request(options.read_options(args), args.text, args.label))
    asked = args.top_k, criterion or "chi2", weight, args.min_df, args.stop_words
    with open_job(args.threads, args.memory) as job:
        ranked = crmr.rank_words(
            files, None, crmr.RankSettings(*asked, args.max_vocabulary or "auto"), job
        )
    if not args.json:
        print("term\tscore\trows")
    for row in ranked:
        print(json.dumps(row) if args.json else "{term}\t{score:.6g}\t{rows}".format(**row))
