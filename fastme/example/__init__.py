"""A small model-written, model-labelled set of support tickets, for a first run.

`TRAIN` (160 rows) and `TEST` (40 rows) are JSON Lines files with a `text` and a `label`: `account`,
`billing`, `bug` or `shipping`. `python -m fastme.example` trains on one and scores on the other.
"""

from pathlib import Path

TRAIN = Path(__file__).with_name("train.jsonl")
TEST = Path(__file__).with_name("test.jsonl")
