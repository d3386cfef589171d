"""Secrets and certificates that a configuration file refers to: ${ENV_VAR}, and files that hold one."""

import os
import re
import stat
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from pathlib import Path

from listwatch.config.values import local_path
from listwatch.errors import ConfigError
from listwatch.text.strings import decode_file

_VARIABLE = re.compile(r"\$\$\{|\$\{\s*([A-Za-z_][A-Za-z0-9_]*)\s*\}")
_MAX_SECRET = 64 * 1024

#: What differs once a file has been edited or replaced.
Stamp = tuple[int, ...]
_files_read: ContextVar[dict[Path, Stamp]] = ContextVar("files_read")


class MissingSecret(ConfigError):
    """The file is valid, but a secret that it refers to is not to be had in this process."""


def stamp_of(file: str | Path) -> Stamp:
    """A file's stamp; empty if it is missing, or is something like a pipe, whose times say nothing."""
    try:
        status = os.stat(file)  # noqa: PTH116
    except (OSError, ValueError):
        return ()
    return (
        (status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns) if stat.S_ISREG(status.st_mode) else ()
    )


@contextmanager
def noting_files() -> Iterator[dict[Path, Stamp]]:
    """Collect each file of secrets or certificates that is asked for meanwhile, as it was just before it was read."""
    files: dict[Path, Stamp] = {}
    token = _files_read.set(files)
    try:
        yield files
    finally:
        _files_read.reset(token)


def _note(file: Path) -> Path:
    _files_read.get({}).setdefault(file, stamp_of(file))
    return file


def expand(text: str) -> str:
    """`text` with each ${NAME} replaced by that variable; "$${" is a literal "${". Raises MissingSecret."""
    unset = dict.fromkeys(name for name in _VARIABLE.findall(text) if name and not os.environ.get(name))
    if unset:
        raise MissingSecret(*(f"the environment variable {name} is not set, or is empty" for name in unset))
    # A variable that was filled from a file often keeps the file's line end.
    return _VARIABLE.sub(lambda match: os.environ[match[1]].rstrip("\r\n") if match[1] else "${", text)


def read_secret(path: str, directory: Path) -> str:
    """What a file holds, without its line end. `path` may use variables. Raises MissingSecret."""
    try:
        file = local_path(Path(expand(path)), directory)
        with _note(file).open("rb") as stream:
            data = stream.read(_MAX_SECRET + 1)
    except OSError as error:
        raise MissingSecret(f"cannot read {error.filename}: {error.strerror}") from None
    except ValueError as error:
        raise MissingSecret(str(error)) from None
    secret = decode_file(data).strip("\n")
    if not secret or "\n" in secret or len(data) > _MAX_SECRET:
        raise MissingSecret(f"{file} must hold the secret alone, on one line")
    return secret


def read_certificates(file: Path) -> str | bytes:
    """PEM text or DER bytes, as `SSLContext.load_verify_locations` takes them. Raises OSError."""
    data = _note(file).read_bytes()
    text = decode_file(data)
    # Bundles have comments in any script, which the ssl module refuses.
    return text.encode("ascii", "ignore").decode() if "-----BEGIN" in text else data


def check_certificates(file: Path) -> Path:
    """Raises ValueError unless the file holds a certificate."""
    import ssl

    try:
        ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT).load_verify_locations(cadata=read_certificates(file))
    except (ssl.SSLError, ValueError):
        raise ValueError(f"{file} holds no certificate in PEM or DER form") from None
    except OSError as error:
        raise ValueError(f"cannot read {file}: {error.strerror}") from None
    return file
