"""The options that say what to train, for `train` and for cross-validation."""

import argparse
from collections.abc import Collection
from typing import Any

from . import options
from .kinds import KINDS

_seed = options.checked(int, lambda value: 0 <= value < 2**32, "a whole number from 0 to 2^32 - 1")


def add(
    parser: argparse.ArgumentParser, kinds: Collection[str] = KINDS, without: Collection[str] = ()
) -> None:
    parser.add_argument("--model", choices=kinds, default="maxent", help="default: maxent")
    parser.add_argument("--seed", type=_seed, default=0, metavar="N", help="default: 0")
    terms = parser.add_argument(
        "--max-vocabulary",
        type=options.count,
        default=argparse.SUPPRESS,
        metavar="N",
        help="the most terms that training considers (default: as many as fit in 1 GB)",
    )
    flags = {terms.dest: "--max-vocabulary"}  # by dest
    for name in kinds:
        kind = KINDS[name]
        group = parser.add_argument_group(f"--model {name}", kind.__doc__)
        for flag, keywords in kind.OPTIONS.items():
            if flag not in (*flags.values(), *without):
                flags[group.add_argument(flag, default=argparse.SUPPRESS, **keywords).dest] = flag
    parser.set_defaults(model_flags=flags)


def given(args: argparse.Namespace) -> dict[str, Any]:
    """The chosen kind's own options that were given, by their `dest`."""
    found = {dest: getattr(args, dest) for dest in args.model_flags if hasattr(args, dest)}
    for flag in map(args.model_flags.get, found):
        if flag not in (*KINDS[args.model].OPTIONS, "--max-vocabulary"):
            raise ValueError(f"{flag} does not apply to --model {args.model}")
    return found
