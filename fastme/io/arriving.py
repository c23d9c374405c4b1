"""Text on a pipe, handed on as it arrives."""

import select
import time
from typing import Any

PATIENCE = 0.05  # seconds that a whole line waits for others to share its batch
FIRST_PATIENCE = 0.5  # longer, because the format and the columns are told from the first lines


class Bursts:
    """A stream whose reads may be short, and then end at the end of a line."""

    def __init__(self, pipe: Any) -> None:
        self.pipe, self.held, self.closed = pipe, bytearray(), False
        self.patience = FIRST_PATIENCE

    def read(self, size: int) -> bytes:
        held, searched, deadline = self.held, 0, None
        while len(held) < size and not self.closed:
            if deadline is None and held.find(b"\n", searched) >= 0:
                deadline = time.monotonic() + self.patience
            if deadline is not None and not self._ready(deadline - time.monotonic()):
                size = held.rfind(b"\n") + 1
                break
            searched = len(held)
            held += self.pipe.read1(1 << 16)
            self.closed = len(held) == searched
        self.patience, self.held = PATIENCE, held[size:]
        return bytes(memoryview(held)[:size])

    def readinto(self, buffer: memoryview) -> int:
        data = self.read(len(buffer))
        buffer[: len(data)] = data
        return len(data)

    def _ready(self, seconds: float) -> bool:
        return seconds > 0 and bool(select.select([self.pipe], [], [], seconds)[0])
