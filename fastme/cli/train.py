"""Train a classifier on labelled text."""

import argparse
import sys

from ..progress import training_bar
from . import options
from .kinds import KINDS

_seed = options.checked(int, lambda value: 0 <= value < 2**32, "a whole number from 0 to 2^32 - 1")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("data", nargs="*", metavar="DATA", help="files, folders, or - for stdin")
    parser.add_argument("-o", "--output", required=True, metavar="MODEL", help="the file to write")
    parser.add_argument("--model", choices=KINDS, default="maxent", help="default: maxent")
    parser.add_argument("--seed", type=_seed, default=0, metavar="N", help="default: 0")
    options.add_common(parser, labelled=True)
    flags: dict[str, str] = {}  # by dest
    for name, kind in KINDS.items():
        group = parser.add_argument_group(f"--model {name}", kind.__doc__)
        for flag, keywords in kind.OPTIONS.items():
            if flag not in flags.values():
                flags[group.add_argument(flag, default=argparse.SUPPRESS, **keywords).dest] = flag
    parser.set_defaults(model_flags=flags)


def run(args: argparse.Namespace) -> None:
    from ..io.dataset import read_dataset
    from ..io.paths import expand, format_of
    from ..io.writers import check_output

    given = {dest: getattr(args, dest) for dest in args.model_flags if hasattr(args, dest)}
    for flag in map(args.model_flags.get, given):
        if flag not in KINDS[args.model].OPTIONS:
            raise ValueError(f"{flag} does not apply to --model {args.model}")
    check_output(args.output, expand([*args.data, *(path for _, path in args.class_files)]))
    if format_of(args.output):  # as after `train -o *.csv`
        raise ValueError(f"{args.output}: that names a data file; end the model's name in .fastme")
    data = read_dataset(args.data, options.read_options(args), args.text, args.label)
    with training_bar() as progress:
        model = KINDS[args.model].train(data, given, args, progress)
    model.notes["columns"] = data.columns
    model.save(args.output)
    print(
        f"trained on {len(data.texts):,} rows and {len(model.classes):,} classes; "
        f"saved {args.output}",
        file=sys.stderr,
    )
