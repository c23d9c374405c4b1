"""Fragos et al.'s weighted maximum entropy: a list of χ²-valued words for each category."""

import sys
from argparse import Namespace
from typing import Any

from fastme.cli import options

_sigma = options.checked(float, lambda value: 0 < value < float("inf"), "a positive number")

OPTIONS: dict[str, dict[str, Any]] = {
    "--n-features": {
        "type": options.count,
        "metavar": "K",
        "help": "words a category (default: 2000)",
    },
    "--weighting": {
        "choices": ["chi2", "binary", "count"],
        "help": "a feature's value (default: chi2)",
    },
    "--solver": {"choices": ["iis", "gis", "lbfgs"], "help": "default: iis"},
    "--max-iter": {
        "type": options.count,
        "metavar": "N",
        "help": "iterations: a count, or with --sigma a limit",
    },
    "--sigma": {"type": _sigma, "help": "a Gaussian prior's standard deviation (default: none)"},
    "--keep-stop-words": {
        "action": "store_const",
        "const": None,
        "dest": "stop_words",
        "help": "do not drop English stop words",
    },
    "--numbers": {
        "choices": ["drop", "keep", "mask"],
        "help": "what becomes of words with a digit (default: drop)",
    },
}


def train(texts: Any, labels: Any, given: dict[str, Any], args: Namespace, **run: Any) -> Any:
    from fastme.models.weighted_maxent import train as wmem_training

    settings = wmem_training.Settings(threshold=args.threshold, **given)
    model = wmem_training.train(texts, labels, settings, **run)
    if advice := model.convergence_advice():
        print(f"warning: {advice}", file=sys.stderr)
    return model
