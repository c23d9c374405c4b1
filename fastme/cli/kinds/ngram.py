"""One n-gram language model a class. It also takes --smoothing and --numbers."""

from argparse import Namespace
from typing import Any

from ...progress import Progress
from .. import options

OPTIONS: dict[str, dict[str, Any]] = {
    "--order": {"type": options.count, "metavar": "N", "help": "from 1 to 5 (default: 2)"},
    "--unit": {"choices": ["word", "char"], "help": "default: word"},
    **options.GENERATIVE,
}


def train(data: Any, given: dict[str, Any], args: Namespace, progress: Progress) -> Any:
    from ...models import ngram

    settings = ngram.Settings(threshold=args.threshold, **given)
    return ngram.train(
        data.texts, data.targets(), settings, threads=args.threads, progress=progress
    )
