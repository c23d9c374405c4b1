"""Twin of csrc/fold.c and of the table it reads."""

import re
import unicodedata as ucd

UNSPACED_SCRIPTS = (
    "CJK,HIRAGANA,KATAKANA,KATAKANA-HIRAGANA,HENTAIGANA,IDEOGRAPHIC,BOPOMOFO,YI,NUSHU,THAI,LAO,"
    "KHMER,MYANMAR,TAI,NEW TAI,JAVANESE,BALINESE"
)
UNSPACED = tuple(f"{script} " for script in UNSPACED_SCRIPTS.split(","))
STRAIGHT = {0x2018: "'", 0x2019: "'", 0x201C: '"', 0x201D: '"'}


def is_punctuation(char):
    return ucd.category(char)[0] in "PS" and char != "_"


def is_unspaced(char):
    return ucd.category(char)[0] == "L" and ucd.name(char, "").startswith(UNSPACED)


def simplify(char):
    if char == "\u200b":  # the zero-width space
        return " "
    if ucd.category(char) == "Cf" or "VARIATION SELECTOR" in ucd.name(char, ""):
        return ""
    if ucd.category(char) == "Cs":
        return "\ufffd"
    return ucd.normalize("NFKD", ucd.normalize("NFKD", char).casefold()).translate(STRAIGHT)


def fold(text, merge_i=True):
    if isinstance(text, bytes):
        text = text.decode(errors="surrogateescape")  # one surrogate for each invalid byte
    folded, isolated = "", False
    for char in ucd.normalize("NFC", "".join(map(simplify, text))):
        category = ucd.category(char)
        if isolated and category[0] == "M":
            folded = folded[:-1] + char + " "
            continue
        isolated = not char.isascii() and (is_punctuation(char) or is_unspaced(char))
        folded += (
            f" {char} " if isolated else " " if category[0] == "Z" or category == "Cc" else char
        )
    return re.sub("[iı]\u0307*", "i", folded) if merge_i else folded
