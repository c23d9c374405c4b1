"""Twin of csrc/scan.c."""

import re

from tests.reference.fold import fold, is_punctuation


def split(text, merge_i=True):
    return re.findall("[a-z0-9_\x80-\U0010ffff]+|[!-~]", fold(text, merge_i))


def apply_rules(tokens, punctuation=True, numbers="keep", rewrites=None):
    def rewrite(token):
        if not token or (not punctuation and is_punctuation(token[0])):
            return ""
        if token in (rewrites or {}):
            return rewrites[token]
        if re.search("[0-9]", token):
            return {"keep": token, "drop": "", "mask": "0"}[numbers]
        return token

    return list(filter(None, map(rewrite, tokens)))


def cut(word, shortest, longest):
    marked = f"<{word}>" if word else ""
    return [
        marked[start : start + n]
        for start in range(len(marked))
        for n in range(shortest, longest + 1)
        if start + n <= len(marked)
    ]
