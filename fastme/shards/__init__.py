"""Where the shards of a training job live, and how passes over them run; see docs/scale.md."""
