"""Train a model on the example and score it, showing each command as it runs."""

import shlex
import sys
import tempfile
from pathlib import Path

from fastme import cli
from fastme.example import TEST, TRAIN


def main() -> int:
    with tempfile.TemporaryDirectory() as folder:
        model = str(Path(folder, "tickets.fastme"))
        for command in (["train", str(TRAIN), "-o", model], ["evaluate", model, str(TEST)]):
            print("$ fastme", shlex.join(command), flush=True)
            if status := cli.main(command):
                return status
    return 0


if __name__ == "__main__":
    sys.exit(main())
