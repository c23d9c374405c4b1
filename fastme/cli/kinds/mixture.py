"""One mixture of multinomials a class (Civera and Juan)."""

from argparse import Namespace
from typing import Any

from fastme.cli import options

_components = options.checked(
    lambda text: text if text == "auto" else int(text),
    lambda value: value == "auto" or value >= 1,
    "'auto' or a whole number from 1",
)

OPTIONS: dict[str, dict[str, Any]] = {
    "--components": {
        "dest": "n_components",
        "type": _components,
        "metavar": "N",
        "help": "for each class, or auto (default: 10)",
    },
    "--bilingual": {
        "choices": ["local", "global", "bag", "source", "target"],
        "help": "how the fields are combined (default: local)",
    },
    "--restarts": {"dest": "n_init", "type": options.count, "metavar": "N", "help": "default: 3"},
    "--em-steps": {"type": options.count, "metavar": "N", "help": "default: 15"},
    "--alpha": {"type": float, "help": "what additive smoothing adds (default: 0.1)"},
    **options.GENERATIVE,
}
_SETTINGS = {"bilingual": "model", "em_steps": "max_iter"}


def train(texts: Any, labels: Any, given: dict[str, Any], args: Namespace, **run: Any) -> Any:
    from fastme.models.mixture import train as mixture_training

    given = {_SETTINGS.get(name, name): value for name, value in given.items()}
    settings = mixture_training.Settings(threshold=args.threshold, random_state=args.seed, **given)
    return mixture_training.train(texts, labels, settings, **run)
