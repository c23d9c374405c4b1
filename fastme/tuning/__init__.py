"""Choosing the default model's settings within a time budget; see docs/tuning.md."""
