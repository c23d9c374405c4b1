"""Describe a model file."""

import argparse
from typing import Any

MOST_LISTED = 20  # items of a list, on a terminal


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("model", metavar="MODEL", help="a model file")
    parser.add_argument("--json", action="store_true", help="print everything as one JSON object")


def run(args: argparse.Namespace) -> None:
    import json

    from fastme.cli.summary import summarise
    from fastme.evaluation.table import printable

    summary = summarise(args.model)
    if args.json:
        print(json.dumps(summary))
        return
    lines = dict(_lines(summary))
    width = max(map(len, lines))
    print("\n".join(printable(f"{name:{width}}  {value}") for name, value in lines.items()))


def _lines(summary: dict[str, Any]) -> list[tuple[str, str]]:
    """One line a value, with dotted names for those inside objects."""
    lines = []
    for name, value in summary.items():
        if isinstance(value, list) and value and all(isinstance(item, dict) for item in value):
            lines += [(f"{name}.{i}", _shown(item)) for i, item in enumerate(value, 1)]
        elif isinstance(value, dict):
            lines += [(f"{name}.{key}", _shown(item)) for key, item in value.items()]
        elif value is not None:
            lines.append((name, _shown(value)))
    return lines


def _shown(value: Any) -> str:
    if isinstance(value, dict):
        return "; ".join(f"{name} {_shown(item)}" for name, item in value.items())
    if isinstance(value, list):
        more = f", ... ({len(value):,} in all)" * (len(value) > MOST_LISTED)
        return ", ".join(map(_shown, value[:MOST_LISTED])) + more
    if isinstance(value, float):
        return f"{value:.4g}"
    return f"{value:,}" if type(value) is int and value > 9999 else str(value)
