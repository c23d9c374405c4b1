"""The `fastme` command.

Each subcommand is a module with `add_arguments(parser)` and `run(args)`. They import NumPy, Arrow
and the models only inside `run`, so that `--help` and mistakes in options answer at once.
"""

import argparse
import atexit
import gc
import io
import logging
import os
import sys
from collections.abc import Sequence
from typing import Any, NoReturn

from fastme.cli import evaluate, explain, info, predict, select, threshold, train, tune
from fastme.version import __version__

_COMMANDS = {
    "train": train,
    "tune": tune,
    "predict": predict,
    "evaluate": evaluate,
    "explain": explain,
    "threshold": threshold,
    "select": select,
    "info": info,
}


class _StoreOnce(argparse.Action):
    """In place of argparse's default action, under which the last of two values wins."""

    given = False

    def __call__(
        self,
        parser: argparse.ArgumentParser,
        namespace: argparse.Namespace,
        values: object,
        option_string: str | None = None,
    ) -> None:
        if self.given and option_string:
            parser.error(f"{option_string} takes one value, but is given twice")
        self.given = True
        setattr(namespace, self.dest, values)


class _Parser(argparse.ArgumentParser):
    def __init__(self, **settings: Any) -> None:
        super().__init__(allow_abbrev=False, **settings)
        self.register("action", None, _StoreOnce)

    def error(self, message: str) -> NoReturn:
        raise ValueError(f"{message} (see {self.prog} --help)")


class _WithoutPandas:
    """An import hook. Arrow imports pandas if it can, which takes longer than a short job."""

    @staticmethod
    def find_spec(name: str, path: object = None, target: object = None) -> None:
        if name == "pandas":
            raise ModuleNotFoundError("the fastme command does not load pandas", name=name)


def _parse(argv: Sequence[str]) -> argparse.Namespace:
    parser = _Parser(prog="fastme", description="Fast text classification on CPUs.")
    parser.add_argument("--version", action="version", version=f"fastme {__version__}")
    commands = parser.add_subparsers(required=True, metavar="COMMAND")
    for name, module in _COMMANDS.items():
        command = commands.add_parser(name, help=module.__doc__, description=module.__doc__)
        if name in argv[:1]:
            module.add_arguments(command)
        command.set_defaults(run=module.run)
    if argv and argv[0] in _COMMANDS:  # options may then come between the files
        return commands.choices[argv[0]].parse_intermixed_args(argv[1:])
    return parser.parse_args(argv)


def main(argv: Sequence[str] | None = None) -> int:
    """Run a command and return its exit status. Without `argv`, the process is ours to tune."""
    if argv is None:
        argv = sys.argv[1:]
        sys.meta_path.insert(0, _WithoutPandas)
        gc.set_threshold(200_000)  # imports make many objects and no garbage
        atexit.register(gc.freeze)  # nor is a last collection of any use
        if isinstance(sys.stdout, io.TextIOWrapper):
            sys.stdout.reconfigure(errors="backslashreplace")  # labels outside the locale
        os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # its idle threads spin at start-up
    log, handler = logging.getLogger("fastme"), logging.StreamHandler()
    log.addHandler(handler)
    log.setLevel(logging.INFO)
    try:
        args = _parse(argv)
        args.run(args)
        sys.stdout.flush()
    except KeyboardInterrupt:
        return 130
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # Python flushes at exit
        return 141
    except (ValueError, TypeError, OSError) as error:
        message = str(error)
        if isinstance(error, OSError) and error.filename:
            message = f"{error.filename}: {error.strerror}"
        print(f"fastme: {message}", file=sys.stderr)
        return 2
    finally:
        log.removeHandler(handler)
    return 0
