"""Twins of fastme/io/writing/_quote.pyx and _members.pyx."""

import json
import re


def json_string(text):
    quoted = json.dumps(text, ensure_ascii=False)
    return re.sub("[\x85\u2028\u2029]", lambda found: f"\\u{ord(found[0]):04x}", quoted)


def csv_cell(text):
    if re.match(r"[=+\-@\t\r]", text) and not re.fullmatch(r"[+-][0-9.,]*([eE][+-]?[0-9]+)?", text):
        text = f"'{text}"
    return '"' + text.replace('"', '""') + '"' if re.search('[",;\t\r\n]', text) else text


def member(line, key):
    """The key's value in a list, which is empty if there is none."""
    return [value for name, value in json.loads(line).items() if name == key]
