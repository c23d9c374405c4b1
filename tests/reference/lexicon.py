"""Twin of csrc/lexicon.c. A lexicon is a dict from word to id."""


def add(lexicon, words):
    return [lexicon.setdefault(word, len(lexicon)) for word in words]


def find(lexicon, words):
    return [lexicon.get(word, -1) for word in words]


def byte_order(lexicon):
    return [lexicon[word] for word in sorted(lexicon)]
