"""What one cell of labels says, in a file or in a frame."""

import ast
import json
import re
from collections.abc import Mapping
from contextlib import suppress

import numpy as np

from fastme.text.tokenizer import is_missing

COLLECTIONS = (list, tuple, set, frozenset, np.ndarray)
MAY_BE_LITERAL = r"^\s*([\[{(]|set\(\))"  # for Python and for Arrow
_FLAGS = {
    **dict.fromkeys(("1", "1.0", "true", "yes", "y", "x"), True),
    **dict.fromkeys(("0", "0.0", "false", "no", "n", ""), False),
}
# An item of a literal, and the space before the next where NumPy writes no comma.
_ITEM = re.compile(
    r"""(?:np\.\w+)?('(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*"|[\w.+-]+|\()(\s+(?=['"\w.-]))?"""
)


def flag(cell: object) -> bool | None:
    """Whether a cell of an indicator column is set; None if it is no such cell."""
    return False if is_missing(cell) else _FLAGS.get(str(cell).strip().lower())


def literal(cell: object) -> object:
    """The collection that a text spells as JSON, Python or NumPy write it, or else the cell."""
    if not isinstance(cell, str) or not re.match(MAY_BE_LITERAL, cell):
        return cell
    with suppress(ValueError, RecursionError):
        return json.loads(cell)
    with suppress(ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
        source = _ITEM.sub(lambda item: item[1] + "," * bool(item[2] and item[1] != "("), cell)
        if isinstance(found := ast.literal_eval(source.strip()), (*COLLECTIONS, Mapping)):
            return found
    return cell


def parse_labels(cell: object, separator: str | None = None) -> list[object]:
    """The labels of a value, a list, a mapping to scores, or the text of any of these.

    Other text is split at `separator`, within any brackets around it. A mapping gives its keys
    that score 0.5 or more, or the labels of its only member.
    """
    cell = literal(cell)
    if isinstance(cell, Mapping):
        given = {key: value for key, value in cell.items() if value is not None}
        scores = [v for v in given.values() if isinstance(v, int | float | np.number | np.bool_)]
        if len(scores) == len(given) and all(0 <= float(score) <= 1 for score in scores):
            return [key for key, score in given.items() if score >= 0.5]
        if len(given) == 1 and not scores:
            return parse_labels(*given.values())
        raise ValueError(
            f"the label {cell!r:.80} is an object that does not map names to scores from 0 to 1; "
            "name one of its fields with a dotted path, such as a.b"
        )
    if isinstance(cell, COLLECTIONS):
        items = sorted(cell, key=str) if isinstance(cell, set | frozenset) else cell
        if len(items) == 3 and list(map(type, items)) == [int, int, str]:  # start, end and name
            raise ValueError(f"the label {cell!r:.60} marks a span; give labels of whole texts")
        return [label for item in items for label in parse_labels(item)]
    if isinstance(cell, str) and separator:
        inside = re.fullmatch(r"\s*[\[{]([^\[\]{}]*)[\]}]\s*", cell)
        return list(filter(None, map(str.strip, (inside[1] if inside else cell).split(separator))))
    if is_missing(cell) or (isinstance(cell, str) and not cell.strip()):
        return []
    if isinstance(cell, str | int | float | np.generic):
        return [cell]
    if cell is ...:
        raise ValueError("a list of labels is cut short by '...'; save NumPy's arrays as lists")
    raise ValueError(f"{cell!r:.60} cannot be a label; write every label as text or a number")


def indicator_width(labels: list[object], lengths: np.ndarray) -> int:
    """The length of the rows' lists if they are indicators, such as [1, 0, 1], and otherwise 0.

    `labels` are the distinct items of all the lists.
    """
    if not set(map(str, labels)) <= {"0", "1", "0.0", "1.0", "False", "True"}:
        return 0
    width = int(lengths.max(initial=0))
    if np.isin(lengths, (0, width)).all():
        return width if width > 1 else 0
    if width > 2:
        raise ValueError(
            f"the labels are lists of 0 and 1, but of {lengths[lengths > 0].min()} to {width} "
            "items; an indicator list has one item for each class"
        )
    return 0
