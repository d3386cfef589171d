"""How long nodes wait for each other. All follows from the lease time."""

import os
from dataclasses import dataclass

from listwatch.errors import UsageError

_VARIABLE = "LISTWATCH_LEASE_SECONDS"


@dataclass(frozen=True, slots=True)
class Timing:
    """In seconds."""

    lease: float

    @classmethod
    def from_environment(cls) -> "Timing":
        text = os.environ.get(_VARIABLE, "").strip() or "30"
        try:
            if 1 <= float(text) <= 3600:
                return cls(float(text))
        except ValueError:
            pass
        raise UsageError(f"{_VARIABLE} is {text!r}: give a number of seconds from 1 to 3600")

    @property
    def renewal(self) -> float:
        return self.lease / 6

    @property
    def stall(self) -> float:
        """A writer that says nothing for this long, while another waits for it, is disconnected."""
        return self.lease / 2

    @property
    def idle(self) -> float:
        """The server ends any transaction that idles this long. Parsing one huge page must fit in it."""
        return max(120, 4 * self.lease)
