"""Rank the words of labelled text by how much they say about the label."""

import argparse
import json

from . import options


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("data", nargs="*", metavar="DATA", help="files, folders, or - for stdin")
    add("--criterion", choices=options.CRITERIA, help="default: chi2")
    add("-k", "--top-k", type=options.count, default=50, metavar="K", help="default: 50")
    add(
        "--mmr-lambda",
        type=options.probability,
        metavar="L",
        help="mmr's weight on relevance against overlap (default: 0.5)",
    )
    add("--min-df", type=options.count, default=1, metavar="N", help="skip words in fewer rows")
    add("--stop-words", choices=["english"], help="skip these words")
    add("--json", action="store_true", help="print JSON lines, not tab-separated columns")
    options.add_input(parser, labelled=True)


def run(args: argparse.Namespace) -> None:
    from ..io.dataset import read_dataset
    from ..models.ranking import rank_words

    criterion, weight = args.criterion, args.mmr_lambda
    if weight is not None and criterion not in (None, "ece", "mmr"):
        raise ValueError(f"--mmr-lambda does not apply to --criterion {criterion}")
    if criterion == "mmr" or weight is not None:
        criterion, weight = "ece", 0.5 if weight is None else weight
    data = read_dataset(args.data, options.read_options(args), args.text, args.label)
    if data.multilabel:
        raise ValueError("select needs one label a row, and these rows have lists of labels")
    ranked = rank_words(
        data.texts,
        data.targets(),
        k=args.top_k,
        criterion=criterion or "chi2",
        mmr_lambda=weight,
        min_df=args.min_df,
        stop_words=args.stop_words,
        threads=args.threads,
    )
    if not args.json:
        print("term\tscore\trows")
    for row in ranked:
        print(json.dumps(row) if args.json else "{term}\t{score:.6g}\t{rows}".format(**row))
