"""Terms (words, word n-grams, character n-grams), their counts and their weights."""
