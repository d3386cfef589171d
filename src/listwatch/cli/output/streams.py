"""Standard streams that are closed, or whose reader leaves early, as `head` does."""

import io
import os
import sys
from pathlib import Path
from typing import Any, Literal

_Name = Literal["stdout", "stderr"]


class _Outliving(io.FileIO):
    def write(self, data: Any) -> int:
        try:
            return super().write(data)
        except BrokenPipeError:
            return len(data)


def open_missing_streams() -> None:
    """Point closed standard streams at the null device: Python makes None of one that was closed at its start."""
    for name, mode in (("stdin", "r"), ("stdout", "w"), ("stderr", "w")):
        if getattr(sys, name) is None:
            setattr(sys, name, Path(os.devnull).open(mode, encoding="utf-8"))  # noqa: SIM115


def outlive_reader(name: _Name) -> None:
    """Drop what can no longer be written, so that the command ends its work and gives its true exit status."""
    stream = getattr(sys, name)
    if stream is not getattr(sys, f"__{name}__") or stream.isatty():
        return
    stream.flush()
    buffer = io.BufferedWriter(_Outliving(stream.fileno(), "w", closefd=False))
    by_line = stream.line_buffering or stream.write_through
    setattr(sys, name, io.TextIOWrapper(buffer, stream.encoding, stream.errors, line_buffering=by_line))
