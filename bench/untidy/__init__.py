"""Spoils the corpora as real data is spoilt, and prints claimed beside delivered."""
