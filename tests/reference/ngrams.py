"""Twin of csrc/ngrams.c."""

from collections import Counter


def windows(row, n, edge=None):
    """The n-grams of a row as tuples. An `edge` word stands before and after a row with words."""
    row = [edge, *row, edge] if row and edge is not None else row
    return [tuple(row[i : i + n]) for i in range(len(row) - n + 1)]


def find_ngrams(rows, n_words, order, min_df, edges, allowed=None):
    """The sorted pairs (prefix id, last word); pair i has the id n_words + i."""
    ids, pairs = {(word,): word for word in range(n_words)}, []
    for n in range(2, order + 1):
        df = Counter(gram for row in rows for gram in set(windows(row, n, 0 if edges else None)))
        for gram in sorted(df):
            if df[gram] >= min_df and (allowed is None or all(allowed[word] for word in gram)):
                ids[gram] = n_words + len(pairs)
                pairs.append([ids[gram[:-1]], gram[-1]])
    return pairs


def look_up(pairs, first_id, queries):
    ids = {pair: first_id + i for i, pair in enumerate(pairs)}
    return [ids.get(query, -1) for query in queries]
