"""Whole methods from text to scores, a folder each. Nothing here imports scikit-learn."""

from fastme.models.registry import load_any as load_any, load_model as load_model
