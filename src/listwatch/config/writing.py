"""Writing a new source file."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from pydantic import BaseModel

from listwatch.errors import UsageError

_COMMON = """
# How often the daemon crawls it; two values let the time adapt to how often it changes.
# every = "6h"

# Requests a second to the host.
# rate = 1

# Paths to leave out, as in .gitignore.
# exclude = ["*.tmp", "archive/"]

# `listwatch check` validates this file, and `listwatch check --schema` describes every key.
"""


def write_source(file: Path, keys: Mapping[str, Any], model: type[BaseModel]) -> None:
    """Write the keys with what the type says of each, and never over an existing file."""
    about = {field.alias or name: field.description or "" for name, field in model.model_fields.items()}
    blocks = []
    for name, value in keys.items():
        comment = "".join(f"# {line}\n" for line in about.get(name, "").strip().splitlines())
        # JSON spells strings, numbers, truth values and lists of them as TOML does, but for DEL.
        blocks.append(f"{comment}{name} = {json.dumps(value, ensure_ascii=False)}\n".replace("\x7f", "\\u007f"))
    try:
        content = ("\n".join(blocks) + _COMMON).encode()
    except UnicodeEncodeError:
        raise UsageError("a source file is UTF-8, and cannot hold a name that is not") from None
    file.parent.mkdir(parents=True, exist_ok=True)
    try:
        with file.open("xb") as opened:
            opened.write(content)
    except FileExistsError:
        raise UsageError(f"{file} already exists, and was left as it is: edit it, or give another --name") from None
