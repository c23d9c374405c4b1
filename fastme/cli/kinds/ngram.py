"""One n-gram language model a class. It also takes --smoothing and --numbers."""

from argparse import Namespace
from typing import Any

from fastme.cli import options

OPTIONS: dict[str, dict[str, Any]] = {
    "--order": {"type": options.count, "metavar": "N", "help": "from 1 to 5 (default: 2)"},
    "--unit": {"choices": ["word", "char"], "help": "default: word"},
    **options.GENERATIVE,
}


def train(texts: Any, labels: Any, given: dict[str, Any], args: Namespace, **run: Any) -> Any:
    from fastme.models.ngram import train as ngram_training

    settings = ngram_training.Settings(threshold=args.threshold, **given)
    return ngram_training.train(texts, labels, settings, **run)
