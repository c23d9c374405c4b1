"""The default model."""

from argparse import Namespace
from typing import Any

from ...progress import Progress
from .. import options

_strength = options.checked(
    lambda text: text if text == "auto" else float(text),
    lambda value: value == "auto" or 0 < value < float("inf"),
    "'auto' or a positive number",
)

OPTIONS: dict[str, dict[str, Any]] = {
    "-C": {"type": _strength, "help": "inverse regularisation (default: auto)"},
    "--class-weight": {"choices": ["balanced"], "help": "give every class the same total weight"},
}


def train(data: Any, given: dict[str, Any], args: Namespace, progress: Progress) -> Any:
    from ...models import default

    settings = default.Settings(threshold=args.threshold, random_state=args.seed, **given)
    return default.train(
        data.texts, data.targets(), settings, threads=args.threads, progress=progress
    )
