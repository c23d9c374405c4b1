"""The options that say what to train, for `train` and for cross-validation."""

import argparse
import sys
from collections.abc import Collection
from typing import Any

from fastme.cli import options
from fastme.cli.kinds import KINDS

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
            owners = " or ".join(name for name, kind in KINDS.items() if flag in kind.OPTIONS)
            remedy = "; --max-vocabulary makes any model smaller" * (flag == "--max-size")
            raise ValueError(
                f"{flag} does not apply to --model {args.model}, only to --model {owners}{remedy}"
            )
    return found


def continued(args: argparse.Namespace) -> tuple[dict[str, Any], dict[str, Any]]:
    """For --warm-start: `given`, with the earlier model's options where none is, and the trainer's
    `start`. It sets `args.model`, and `args.threshold` if that was not given."""
    from fastme.models import load_model

    model = load_model(args.warm_start)
    kind = {"linear": "maxent", "linear+ngram": "maxent", "wmem": "wmem"}.get(model.kind)
    if kind is None or args.model not in (kind, "maxent"):
        raise ValueError(
            "--warm-start takes a maxent or wmem model, and goes on with the same kind"
        )
    if args.precision:
        raise ValueError("--precision cannot be measured for a warm start; use `fastme threshold`")
    if "routing" in model.notes and args.threshold is None:
        print(
            f"warning: the threshold {model.threshold} is kept, but its precision was measured for "
            "the earlier model; run `fastme threshold` on the new one",
            file=sys.stderr,
        )
    args.model = kind
    args.threshold = model.threshold if args.threshold is None else args.threshold
    apart = {"max_features", "criterion", "expand"}  # which a warm start does not take
    kept = {k: v for k, v in model.settings.items() if k in args.model_flags and k not in apart}
    if isinstance(kept.get("class_weight"), list):
        kept["class_weight"] = dict(zip(model.classes.tolist(), kept["class_weight"], strict=True))
    return kept | given(args), {"start": model}
