"""Options that several subcommands share."""

import argparse
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from fastme.io.reading.files import Files
    from fastme.io.source import ReadOptions

_FORMATS = ("csv", "tsv", "jsonl", "json", "fasttext", "lines", "parquet", "xlsx")


def checked(
    convert: Callable[[str], Any], valid: Callable[[Any], bool], wanted: str
) -> Callable[[str], Any]:
    """Make an argparse type whose error says what is wanted."""

    def parse(text: str) -> Any:
        try:
            if valid(value := convert(text)):
                return value
        except (ValueError, LookupError):
            pass
        raise argparse.ArgumentTypeError(f"{text!r} is not {wanted}")

    return parse


count = checked(int, lambda value: value >= 1, "a whole number from 1")
probability = checked(float, lambda value: 0 <= value <= 1, "a probability from 0 to 1")
_encoding = checked(str, lambda name: bool("a".encode(name)), "a known text encoding")
_class_files = checked(
    lambda text: tuple(text.split("=", 1)), lambda pair: all(pair) and len(pair) == 2, "NAME=GLOB"
)


def add_common(parser: argparse.ArgumentParser, labelled: bool) -> None:
    parser.add_argument(
        "--threshold",
        type=probability,
        metavar="P",
        help="give no label when the best one's probability is below P",
    )
    add_input(parser, labelled)


def add_input(parser: argparse.ArgumentParser, labelled: bool) -> None:
    parser.add_argument("--threads", type=count, metavar="N", help="default: all usable cores")
    group = parser.add_argument_group(
        "input", "A column is a name, a dotted JSON path or a number from 1."
    )
    group.add_argument(
        "--text",
        action="append",
        default=[],
        metavar="COL",
        help="the text column; repeat it for several fields",
    )
    if labelled:
        group.add_argument(
            "--label",
            action="append",
            default=[],
            metavar="COL",
            help="the label column; repeat it for several, such as one 0/1 column a label",
        )
        group.add_argument(
            "--label-separator",
            type=checked(str, bool, "a separator"),
            metavar="TEXT",
            help="what stands between several labels in one cell",
        )
        group.add_argument(
            "--exact-labels",
            action="store_true",
            help="take labels as they are, though they differ only in case or look like lists",
        )
        group.add_argument(
            "--class",
            dest="class_files",
            type=_class_files,
            action="append",
            default=[],
            metavar="NAME=GLOB",
            help="files whose rows all have this class; repeat it",
        )
    group.add_argument(
        "--parallel",
        action="store_true",
        help="the files are line-aligned, one a field"
        + (", then one of labels" if labelled else "")
        + "; write none in place of a missing side",
    )
    group.add_argument("--no-header", action="store_true", help="the first row is data")
    group.add_argument(
        "--delimiter",
        type=lambda text: "\t" if text in ("tab", r"\t") else text,
        metavar="CHAR",
        help="between a table's cells; write tab for a tab (default: detected)",
    )
    group.add_argument("--quote", metavar="CHAR", help='around a cell, or none (default: ")')
    group.add_argument("--escape", metavar="CHAR", help="makes the next character plain text")
    group.add_argument("--format", choices=_FORMATS, help="default: by ending, then by content")
    group.add_argument("--encoding", type=_encoding, metavar="NAME", help="default: detected")
    group.add_argument("--sheet", metavar="NAME", help="of a workbook: its name or number")


def add_group(parser: argparse.ArgumentParser) -> None:
    about = "the rows that share a value in it, such as a document's, are held out together"
    parser.add_argument("--group", nargs=1, default=[], metavar="COL", help=about)


def add_amounts(parser: argparse.ArgumentParser) -> None:
    """The columns that only training reads."""
    add_group(parser)
    group = parser.add_argument_group("weights and scores")
    group.add_argument("--weight", nargs=1, default=[], metavar="COL", help="each row's weight")
    group.add_argument(
        "--soft-label",
        metavar="[NAME=]COL",
        help="a score from 0 to 1 in place of a label; the classes are NAME and 'not NAME'",
    )


def files(args: argparse.Namespace) -> "Files":
    """The training data, from DATA and the options of `add_input` and `add_amounts`."""
    from fastme.io.reading.files import Files
    from fastme.io.reading.splits import Request

    *name, column = (args.soft_label or "").split("=", 1)
    score = [] if args.soft_label is None else [column]
    request = Request(
        read_options(args), args.text, args.label, score, args.weight, group=args.group
    )
    return Files.of(args.data, request, "".join(name) or None)


def read_options(args: argparse.Namespace) -> "ReadOptions":
    from fastme.io.source import ReadOptions

    return ReadOptions(
        format=args.format,
        encoding=args.encoding,
        header=not args.no_header,
        delimiter=args.delimiter,
        quote=args.quote,
        escape=args.escape,
        separator=getattr(args, "label_separator", None),
        parallel=args.parallel,
        sheet=args.sheet,
        exact_labels=getattr(args, "exact_labels", False),
        classes=tuple(getattr(args, "class_files", ())),
    )
