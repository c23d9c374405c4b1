"""Show the words and phrases behind a decision, or each class's top terms."""

import argparse
import os
from collections.abc import Iterator
from typing import TYPE_CHECKING

from fastme.cli import options

if TYPE_CHECKING:
    from fastme.scoring.job import ScoringJob

USUAL_TERMS = 10
# For each character of the row being explained, as measured on the default model.
BYTES_FOR_SOME_TERMS, BYTES_FOR_ALL_TERMS = 40, 250


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("model", metavar="MODEL", help="a model file")
    parser.add_argument(
        "data",
        nargs="*",
        default=[],
        metavar="TEXT|DATA",
        help="one text for each of the model's fields, or files or folders (default: stdin)",
    )
    parser.add_argument("--for", dest="label", metavar="LABEL", help="default: the likeliest")
    parser.add_argument("--top-terms", action="store_true", help="list each class's top terms")
    parser.add_argument(
        "-n",
        "--terms",
        type=options.count,
        metavar="N",
        help=f"how many terms to show (default: {USUAL_TERMS}; all of a row's with --json)",
    )
    parser.add_argument("--json", action="store_true", help="print one JSON line a row or class")
    options.add_input(parser, labelled=False)


def run(args: argparse.Namespace) -> None:
    import json

    from fastme.cli.reasons import format_explanation, format_top_terms
    from fastme.models import load_model
    from fastme.models.explain import explain, top_terms
    from fastme.scoring.job import ScoringJob
    from fastme.scoring.results import Results, Wanted

    model = load_model(args.model)
    results = Results(model, Wanted(score=args.label))
    job = ScoringJob(results, options.read_options(args), args.text)
    label = None if args.label is None else model.classes.tolist()[results.scored]
    names, shown = job.trained["text"], args.terms or USUAL_TERMS
    if args.top_terms:
        if args.data:
            raise ValueError("--top-terms takes no text; for the number of terms, write -n N")
        for own in top_terms(model, shown):
            if label is None or own["label"] == label:
                print(json.dumps(own) if args.json else format_top_terms(own, names))
        return
    for i, row in enumerate(_rows(job, args)):
        most = args.terms if args.json else shown
        _check_memory(i, row, BYTES_FOR_SOME_TERMS if most else BYTES_FOR_ALL_TERMS)
        found = explain(model, row if len(row) > 1 else row[0] or "", label, most)
        if args.json:
            print(json.dumps({key: value for key, value in found.items() if key != "others"}))
        else:
            print("\n" * (i > 0) + format_explanation(found, row, names))


def _check_memory(index: int, row: tuple[str | None, ...], cost: int) -> None:
    from fastme.execution import budget

    size, most = sum(len(text or "") for text in row), budget.usual_memory() // cost
    if size > most:
        raise ValueError(
            f"row {index + 1} has {size:,} characters, and half of the memory here explains at "
            f"most {most:,}; split it"
        )


def _names_a_file(argument: str) -> bool:
    """A mistyped file name should be reported, not explained."""
    from fastme.io.paths import format_of, uncompressed_name

    name = uncompressed_name(argument)
    like_one = bool(format_of(name)) or name.endswith((".txt", ".json", "/", "/*"))
    return argument == "-" or os.path.lexists(argument) or (like_one and " " not in argument)


def _rows(job: "ScoringJob", args: argparse.Namespace) -> Iterator[tuple[str | None, ...]]:
    model = job.results.model
    if args.data and not any(map(_names_a_file, args.data)):
        if len(args.data) != model.n_fields:
            raise ValueError(
                f"the model takes {model.n_fields} text(s) a row, not {len(args.data)}; put each "
                'in quotes, with "" for a missing one, or name files that exist'
            )
        yield tuple(args.data)
        return
    from fastme.io.reading.formats import inputs
    from fastme.io.writing.writers import Output
    from fastme.scoring.job import Reading

    for path in inputs(args.data or ["-"], job.read):
        reading = Reading(job, path, Output())
        for parse in reading.batches():
            yield from zip(*(field.to_pylist() for field in parse().fields.columns), strict=True)
        reading.check_missing()
