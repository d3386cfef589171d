"""Running a target's `command`, which reads the message as JSON on its standard input."""

import asyncio
import json
import os
import shutil
import signal
from codecs import BOM_UTF8
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryFile
from typing import IO

from listwatch.config.settings import NotifyTarget
from listwatch.notify.messages import Message
from listwatch.notify.senders.errors import Undelivered
from listwatch.text.strings import printable

#: How much of the end of its standard error is looked at, and quoted.
_TAIL, _QUOTED = 4096, 300
#: How much of the start of a program tells whether it is a script, and for which interpreter.
_HEAD = 4096


def check(target: NotifyTarget) -> None:
    """Raises Undelivered if the program cannot be found, or is a script that the system could not start."""
    # A binary can be run without being readable.
    with suppress(OSError), Path(_program(target)).open("rb") as program:
        head = program.read(_HEAD)
        if b"\0" not in head:
            _check_interpreter(head.partition(b"\n")[0], target)


def _check_interpreter(first_line: bytes, target: NotifyTarget) -> None:
    if first_line.startswith(BOM_UTF8):
        raise Undelivered("its script starts with a byte order mark: save it without")
    words = first_line[2:].split()
    if not first_line.startswith(b"#!") or not words:
        raise Undelivered('its script has no first line such as "#!/bin/sh": add one, or name the interpreter first')
    if first_line.endswith(b"\r"):
        raise Undelivered("its script has the line ends of Windows: save it with LF alone")
    interpreter = os.fsdecode(words[0])
    if not shutil.which((target.directory or Path.cwd()) / interpreter):
        raise Undelivered(f"its script's interpreter, {printable(interpreter)}, is missing")


async def send(target: NotifyTarget, message: Message) -> None:
    try:
        # Files, since a pipe would make us wait for a program that reads nothing, or for a child that outlives it.
        with TemporaryFile() as body, TemporaryFile() as errors:
            body.write(json.dumps(message.to_json()).encode() + b"\n")
            body.seek(0)
            status = await _run(target, body, errors)
            last_words = _last_line(errors)
    except OSError as error:
        raise Undelivered(f"its program cannot be run: {error.strerror}") from None
    if status:
        ending = f"exited with {status}" if status > 0 else f"was ended by signal {-status}"
        raise Undelivered(f"its program {ending}{f': {last_words}' if last_words else ''}", may_be_refusal=True)


async def _run(target: NotifyTarget, body: IO[bytes], errors: IO[bytes]) -> int:
    process = await asyncio.create_subprocess_exec(
        _program(target),
        *target.command[1:],
        stdin=body,
        stdout=asyncio.subprocess.DEVNULL,
        stderr=errors,
        cwd=target.directory,
        start_new_session=True,
    )
    try:
        return await process.wait()
    except asyncio.CancelledError:
        # The message will be sent again, so nothing may go on working at it.
        with suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
        await process.wait()
        raise


def _program(target: NotifyTarget) -> str:
    """A bare name is looked for on the PATH, and a relative path from the configuration's folder."""
    if any("\0" in word for word in target.command):
        raise Undelivered("its `command` has a NUL character")
    name = target.command[0]
    if "/" not in name:
        if found := shutil.which(name):
            return str(Path(found).absolute())
        hint = ": there is no shell, so give each argument as an item of the list" if " " in name else ""
        raise Undelivered(f"its program is not on the PATH{hint}")
    path = (target.directory or Path.cwd()) / os.path.expanduser(name)  # noqa: PTH111 (Path's raises for an unknown user)
    if not shutil.which(path):
        raise Undelivered("its program is missing, or is not executable")
    return str(path)


def _last_line(errors: IO[bytes]) -> str:
    errors.seek(max(0, errors.seek(0, os.SEEK_END) - _TAIL))
    return printable(errors.read().decode(errors="replace").strip().rpartition("\n")[2][:_QUOTED])
