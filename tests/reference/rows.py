"""Where lines and delimited records end."""

import re


def whole_lines(data):
    return data.rfind(b"\n") + 1, data.count(b"\n")


def whole_records(data, separator):
    mark, opened = re.escape(bytes([separator])), rb'"(?:[^"]|"")*'
    cell = rb'(?:%b" *|[^"%b\r\n][^%b\r\n]*|)' % (opened, mark, mark)
    size = re.match(rb"(?:(?:%b%b)*%b[\r\n])*" % (cell, mark, cell), data).end()
    unclosed = re.fullmatch(rb"(?:%b%b)*%b" % (cell, mark, opened), data[size:])
    cells = re.findall(rb"(%b)[%b\r\n]" % (cell, mark), data[:size])
    held = [(separator in cell, b"\n" in cell) for cell in cells]
    return size, bool(unclosed), any(map(any, held)), any(map(all, held))
