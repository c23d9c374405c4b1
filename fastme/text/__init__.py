"""Unicode scanning, the vocabulary and token ids."""
