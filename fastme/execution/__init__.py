"""Threads, progress, and where the shards of a job live and how passes over them run."""
