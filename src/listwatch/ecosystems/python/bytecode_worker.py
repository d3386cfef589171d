"""A program that says whether .pyc files hold what this Python compiles from their sources. It runs neither.

It is a process of its own, which imports only the standard library, because `marshal` may crash on a crafted file.
Standard input is a JSON list of [.pyc, source, optimisation level]. Each is answered by a line on standard output.
"""

import json
import marshal
import sys
import warnings
from contextlib import suppress
from pathlib import Path
from types import CodeType
from typing import Any

SAME, DIFFERENT, UNREADABLE = "same", "different", "unreadable"
HEADER_SIZE = 16

_MOST_MEMORY = 2 * 1024**3
#: The last version of the format whose output does not depend on which objects are shared. It has no slices.
_PLAIN_FORMAT = 2


def _compare(compiled: str, source: str, level: int) -> str:
    try:
        data, text = Path(compiled).read_bytes(), Path(source).read_bytes()
    except OSError:
        return UNREADABLE
    try:
        stored = marshal.loads(data[HEADER_SIZE:])
        fresh = compile(text, stored.co_filename, "exec", dont_inherit=True, optimize=level)
        return SAME if _comparable(stored) == _comparable(fresh) else DIFFERENT
    except Exception:
        return DIFFERENT


def _comparable(value: Any) -> object:
    """Code or a constant in a form that is equal only if all of it is. `==` on code leaves several fields out."""
    if isinstance(value, CodeType):
        # `marshal` writes a specialised instruction as the plain one that it stands for, so take them as they are too.
        instructions = getattr(value, "_co_code_adaptive", value.co_code)
        fields = marshal.dumps(value.replace(co_consts=()), _PLAIN_FORMAT)
        return instructions, fields, [_comparable(constant) for constant in value.co_consts]
    if isinstance(value, slice):
        return "slice", _comparable((value.start, value.stop, value.step))
    if isinstance(value, tuple):
        return [_comparable(item) for item in value]
    return marshal.dumps(value, _PLAIN_FORMAT)


def main() -> None:
    with suppress(ImportError, ValueError, OSError):
        import resource

        resource.setrlimit(resource.RLIMIT_AS, (_MOST_MEMORY, _MOST_MEMORY))
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    warnings.simplefilter("ignore")
    for compiled, source, level in json.load(sys.stdin):
        sys.stdout.write(_compare(compiled, source, level) + "\n")
        sys.stdout.flush()


if __name__ == "__main__":
    main()
