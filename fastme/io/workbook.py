"""What the reader of workbooks passes over: checksums, and formulas that were never calculated."""

import io
import re
import zipfile
from typing import IO

from fastme.io.stream import check_whole_size, intact

UNCALCULATED = "\ufdd0formula"  # starts with a noncharacter, which no real cell holds
# A cell's place, its formula, and no value. With t="str", an empty value is the empty text.
_FORMULA = re.compile(
    rb'<c( r="\w+")?(?![^>]* t="str")[^>/]*>'
    rb"\s*<f\b[^>]*(?:/>|>[^<]*</f>)"
    rb"\s*(?:<v ?/>|<v></v>)?\s*</c>"
)


def checked(stream: IO[bytes]) -> IO[bytes]:
    """The workbook, with `UNCALCULATED` in each such formula's cell, which would read as empty."""
    if stream.read(2) == b"PK":  # not the older binary format
        with intact():
            archive = zipfile.ZipFile(stream)
        check_whole_size(sum(member.file_size for member in archive.infolist()))
        with intact():  # reading a part tests its checksum
            parts = map(archive.read, archive.infolist())
            if sum(b"<f" in part and bool(_FORMULA.search(part)) for part in parts):
                stream = io.BytesIO()
                cell = rb'<c\1 t="str"><v>%b</v></c>' % UNCALCULATED.encode()
                with zipfile.ZipFile(stream, "w") as marked:
                    for name in archive.namelist():
                        marked.writestr(name, _FORMULA.sub(cell, archive.read(name)))
    stream.seek(0)
    return stream


def refuse_uncalculated(column: str, cells: list[object]) -> None:
    if UNCALCULATED in cells:
        raise ValueError(
            f"the column {column!r} has formulas that were never calculated; "
            "open the workbook in a spreadsheet program and save it"
        )
