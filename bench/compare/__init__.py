"""Compares two revisions of fastme on the cases of the pytest-benchmark suite.

`builds` makes an importable copy of each, `worker` runs the cases against one copy, `lockstep`
alternates between two workers, and `verdicts` judges the pairs of figures.
"""
