"""The default model."""

from argparse import BooleanOptionalAction, Namespace
from typing import Any

from fastme.cli import options

_strength = options.checked(
    lambda text: text if text == "auto" else float(text),
    lambda value: value == "auto" or 0 < value < float("inf"),
    "'auto' or a positive number",
)
_lengths = options.checked(
    lambda text: (
        {"auto": "auto", "none": ()}[text] if text.isalpha() else tuple(map(int, text.split("-")))
    ),
    lambda value: value == "auto" or len(value) in (0, 2),
    "'auto', 'none' or two lengths such as 3-5",
)

OPTIONS: dict[str, dict[str, Any]] = {
    "-C": {"type": _strength, "help": "inverse regularisation (default: auto)"},
    "--no-generative": {
        "dest": "generative",
        "action": "store_false",
        "help": "with several text columns, never add language models",
    },
    "--class-weight": {"choices": ["balanced"], "help": "give every class the same total weight"},
    "--unlabeled": {
        "action": "append",
        "metavar": "FILE",
        "help": "more text, to learn which words occur together; repeat it for several files",
    },
    "--expand": {"action": "store_true", "help": "learn that even without --unlabeled"},
    "--max-features": {"type": options.count, "metavar": "K", "help": "keep the K best terms"},
    "--criterion": {"choices": options.CRITERIA, "help": "for --max-features (default: mmr)"},
    "--max-size": {"metavar": "SIZE", "help": "the largest the model file may be, such as 2MB"},
    "--word-ngrams": {
        "type": options.count,
        "metavar": "N",
        "help": "the most words in a term (default: 2)",
    },
    "--char-ngrams": {
        "type": lambda text: _lengths(text) or None,
        "metavar": "A-B",
        "help": "lengths of character n-grams, or none (default: 4-4, or none on a large corpus)",
    },
    "--min-df": {
        "type": options.count,
        "metavar": "N",
        "help": "how often an n-gram must occur (default: 2)",
    },
    "--lead": {"action": BooleanOptionalAction, "help": "count a text's opening for more"},
    "--ngram-weight": {"type": float, "metavar": "W", "help": "of word n-grams; a word's is 1"},
    "--char-weight": {"type": float, "metavar": "W", "help": "of character n-grams (default: 0.5)"},
    "--chi2-power": {"type": float, "metavar": "P", "help": "in term weights (default: 0.2)"},
}


def settings(given: dict[str, Any], args: Namespace) -> Any:
    from fastme.models.default import train as default

    if "criterion" in given and "max_features" not in given:
        raise ValueError("--criterion needs --max-features")
    return default.Settings(threshold=args.threshold, random_state=args.seed, **given)


def train(texts: Any, labels: Any, given: dict[str, Any], args: Namespace, **run: Any) -> Any:
    from fastme.models.default import train as default

    unlabeled = None
    if paths := given.pop("unlabeled", None):
        from fastme.io.reading.unlabeled import unlabeled_files

        columns = args.columns
        unlabeled = unlabeled_files(paths, options.read_options(args), columns)
    return default.train(texts, labels, settings(given, args), unlabeled=unlabeled, **run)
