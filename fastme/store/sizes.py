"""How long a model's file will be."""

import json
from typing import Any

from fastme.store.container import Arrays

FRAME = 200  # the length, the checksum, the format and the padding
ENTRY = 80  # an array's type and place in the table, beside its name


def file_size(header: dict[str, Any], own: dict[str, Any], arrays: Arrays) -> int:
    """An upper bound, by a few dozen bytes an array. The header is JSON within JSON."""
    text = json.dumps(json.dumps({**header, "model": own}, separators=(",", ":")))
    entries = (len(name) + ENTRY + array.nbytes for name, array in arrays.items())
    return FRAME + len(text) + sum(entries)
