"""The options that say what to train. They derive from the models' settings."""

import argparse
import re
import sys
from collections.abc import Callable, Collection, Iterator
from contextlib import suppress
from functools import partial
from typing import TYPE_CHECKING, Any

from fastme.checks import OneOf
from fastme.cli import options
from fastme.models.registry import CLASSIFIERS, entry_of
from fastme.models.settings import ClassifierSettings, Setting

if TYPE_CHECKING:
    from fastme.models.base import TextModel

_seed = options.checked(int, lambda value: 0 <= value < 2**32, "a whole number from 0 to 2^32 - 1")
# The checks word their errors for Python callers; this is how a command line writes the same.
_WORDING = {"None": "'none'", "(shortest, longest)": "shortest-longest", " or a dict": ""}


def _options_of(model: str) -> Iterator[tuple[str, str, Setting]]:
    """The flag, name and declaration of each setting that has an option. The flag is its `dest`."""
    for name, setting in CLASSIFIERS[model].package.Settings.declared().items():
        if setting.help:
            flag = setting.flag or next(iter(setting.switches), "--" + name.replace("_", "-"))
            yield flag, name, setting


def _owners(flag: str) -> dict[str, Setting]:
    """The models that have this option, each with its setting."""
    return {m: own for m in CLASSIFIERS for f, _, own in _options_of(m) if f == flag}


def _parse(name: str, setting: Setting, text: str) -> Any:
    value: Any = None if text == "none" else text
    if re.fullmatch(r"[0-9]+-[0-9]+", text):
        value = tuple(map(int, text.split("-")))
    for number in (float, int):
        with suppress(ValueError):
            value = number(text)
    try:
        return setting.check(name, value)
    except ValueError as error:
        message = str(error).removeprefix(f"{name} ").removesuffix(f", not {value!r}")
        for in_python, in_shell in _WORDING.items():
            message = message.replace(in_python, in_shell)
        raise argparse.ArgumentTypeError(f"{text!r}: {message}") from None


def _spelled(value: Any) -> str:
    """Undoes `_parse`."""
    if isinstance(value, tuple):
        return "-".join(map(str, value))
    return "none" if value is None else str(value)


def add(parser: argparse.ArgumentParser, models: Collection[str] = CLASSIFIERS) -> None:
    parser.add_argument("--model", choices=models, default="maxent", help="default: maxent")
    parser.add_argument("--seed", type=_seed, default=0, metavar="N", help="default: 0")
    flags: list[str] = []
    for model in models:
        group = parser.add_argument_group(f"--model {model}", CLASSIFIERS[model].package.__doc__)
        for flag, name, setting in _options_of(model):
            if flag not in flags:
                flags.append(flag)
                shared = len(_owners(flag)) == len(CLASSIFIERS)
                _add_option(parser if shared else group, flag, name, setting)
        if model == "maxent" and len(models) > 1:
            about = "more text, to learn which words occur together; repeat it for several files"
            group.add_argument(
                "--unlabeled", action="append", default=[], metavar="FILE", help=about
            )
    parser.set_defaults(model_flags=flags)


def _add_option(group: argparse._ActionsContainer, flag: str, name: str, setting: Setting) -> None:
    add = partial(group.add_argument, dest=flag, default=argparse.SUPPRESS)
    about = setting.help.replace("%", "%%")  # argparse takes help as a format
    if setting.switches:
        for switch, value in setting.switches.items():
            said = about if switch == flag else f"never {about}"
            add(switch, action="store_const", const=value, help=said)
        return
    owners = _owners(flag)
    defaults = {model: _spelled(own.default) for model, own in owners.items()}
    if len(set(defaults.values())) > 1:
        about += f" (default: {', '.join(f'{it} for {model}' for model, it in defaults.items())})"
    elif setting.default is not None:
        about += f" (default: {_spelled(setting.default)})"
    choices = [it for own in owners.values() if isinstance(own.check, OneOf) for it in own.check]
    if choices:
        add(flag, choices=list(dict.fromkeys(choices)), help=about)
    else:
        add(flag, type=partial(_parse, name, setting), metavar=setting.metavar, help=about)


def flags_given(args: argparse.Namespace) -> list[str]:
    unlabeled = ["--unlabeled"] * bool(getattr(args, "unlabeled", ()))
    return [flag for flag in args.model_flags if hasattr(args, flag)] + unlabeled


def given(args: argparse.Namespace) -> dict[str, Any]:
    """The chosen model's settings that were given as options."""
    own = {flag: name for flag, name, _ in _options_of(args.model)}
    for flag in flags_given(args):
        if args.model not in (owners := _owners(flag) or ["maxent"]):
            remedy = "; --max-vocabulary makes any model smaller" * (flag == "--max-size")
            raise ValueError(
                f"{flag} does not apply to --model {args.model}, only to --model "
                f"{' or '.join(owners)}{remedy}"
            )
    found = {name: getattr(args, flag) for flag, name in own.items() if hasattr(args, flag)}
    if "criterion" in found and found.get("max_features") is None:
        raise ValueError("--criterion needs --max-features")
    return found


def as_options(model: str, values: dict[str, Any]) -> list[tuple[str, str | bool]]:
    """Undoes `given`, as flags and their values; True for a flag that takes none."""
    own = {name: (flag, setting) for flag, name, setting in _options_of(model)}
    pairs: list[tuple[str, str | bool]] = []
    for name, value in values.items():
        flag, setting = own[name]
        switches = [switch for switch, meant in setting.switches.items() if meant is value]
        pairs.append((switches[0], True) if switches else (flag, _spelled(value)))
    return pairs


def settings(args: argparse.Namespace, earlier: dict[str, Any] | None = None) -> Any:
    values = {"threshold": args.threshold, "random_state": args.seed} | given(args)
    return CLASSIFIERS[args.model].package.Settings.among((earlier or {}) | values)


def continued(args: argparse.Namespace) -> tuple[ClassifierSettings, "TextModel"]:
    """For --warm-start: the settings, which are the earlier model's where no option is given, and
    that model. It sets `args.model`, and `args.threshold` if that was not given."""
    from fastme.models import load_model

    model = load_model(args.warm_start)
    entry = entry_of(model.kind)
    if entry.option not in ("maxent", "wmem") or args.model not in (entry.option, "maxent"):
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
    args.model = entry.option
    args.threshold = model.threshold if args.threshold is None else args.threshold
    earlier = vars(entry.package.Settings.of_model(model))
    apart = ("max_features", "criterion", "expand")  # which a warm start does not take
    return settings(args, {k: v for k, v in earlier.items() if k not in apart}), model


def trainer(args: argparse.Namespace, columns: dict[str, Any]) -> Callable[..., "TextModel"]:
    """The chosen model's `train_model`, with any --unlabeled text in these training columns."""
    train = CLASSIFIERS[args.model].package.train_model
    if not args.unlabeled:
        return train
    from fastme.io.reading.unlabeled import unlabeled_files

    return partial(
        train, unlabeled=unlabeled_files(args.unlabeled, options.read_options(args), columns)
    )
