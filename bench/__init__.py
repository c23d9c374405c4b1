"""Benchmarks: `pytest bench` times fastme alone, `python -m bench.peers` beside other libraries."""
