"""What `fastme train --model` can train: one module a kind, named as the user names it.

A module has `OPTIONS`, which maps each of its flags to argparse's keywords for it, and
`train(texts, labels, given, args, **run)`, which returns the model. `given` holds only the options
that were given, by their `dest`, so the defaults stay in `fastme.models`. `args.columns` are the
training columns, and `run` goes to the trainer as it is.
"""

import pkgutil
from importlib import import_module

KINDS = {name: import_module(f"{__name__}.{name}") for _, name, _ in pkgutil.iter_modules(__path__)}
