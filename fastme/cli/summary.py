"""What a model file holds, as plain values."""

import os
from typing import Any

from fastme.models import load_any
from fastme.store import container


def summarise(path: str | os.PathLike[str]) -> dict[str, Any]:
    """Of any kind of model. It is checked as `load` checks it, but needs no tokenizer function."""
    header, _ = container.read(path)
    with container.blaming(path):
        rules = header["tokenizer"]
        stand_in = str.split if rules["split"] == "function" else None
    model = load_any(path, stand_in)
    summary = {
        "kind": model.file_kind,
        "format": container.FORMAT_VERSION,
        "bytes": os.path.getsize(path),
    }
    if "classes" in header:
        summary |= {
            "n_classes": len(header["classes"]),
            "classes": header["classes"],
            "multi_label": "cutoffs" in header,
            "threshold": header["threshold"],
        }
    if hasattr(model, "packed"):
        summary["shrunk"] = model.packed is not None
    return summary | {
        "field_names": model.field_names,
        "vocabularies": [
            {
                "words": len(own.words) - own.edges,
                "ngrams": len(own.pairs),
                "character_ngrams": len(own.grams),
            }
            for own in model.vocabularies
        ],
        "tokenizer": rules | {"rewrites": len(rules["rewrites"])},
        "settings": model.settings,
        "notes": model.notes,
    }
