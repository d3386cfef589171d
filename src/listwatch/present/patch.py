"""Patches in Markdown: a folded block for each file, within the room that a comment has left."""

import html
import re
from collections.abc import Sequence

from listwatch.model.patch import FilePatch, Patch
from listwatch.present.wording import release_parts
from listwatch.text.strings import counted, printable

#: No file takes more than this share of the room while others wait, and none is cut shorter than this.
_LARGEST_SHARE, _LEAST_ROOM = 4, 600
_CLOSING_ROOM = 200


def patches_markdown(patches: Sequence[Patch], room: int) -> str:
    """At most `room` bytes. Of all the patches, what runs at installation comes first, then what an alert names."""
    room -= _CLOSING_ROOM
    files = [(patch, file) for patch in patches for file in patch.files if file.lines or file.notes]
    files.sort(key=lambda pair: (not pair[1].runs_at_install, not pair[1].is_named))
    blocks = []
    for number, (patch, file) in enumerate(files):
        share = max(room // min(_LARGEST_SHARE, len(files) - number), _LEAST_ROOM)
        block = _block(patch, file, min(share, room))
        if _size(block) > room:
            break
        blocks.append(block)
        room -= _size(block)
    if left_out := len(files) - len(blocks):
        blocks.append(f"{counted(left_out, 'more changed file')} did not fit: `--format table` shows all.\n")
    return "".join(blocks)


def _block(patch: Patch, file: FilePatch, room: int) -> str:
    title = _code(f"{_release(patch)}: {file.path}"[:300]) + (f" ({_code(file.remark)})" if file.remark else "")
    if not file.lines:
        return f"<p>{title}</p>\n\n"
    # No run of backticks in the text can close a longer fence.
    fence = "`" * max([2, *(len(run) for line in file.lines for run in re.findall("`+", line))]) + "`"
    opening, closing = f"<details><summary>{title}</summary>\n\n{fence}diff\n", f"{fence}\n\n</details>\n\n"
    room -= _size(opening + closing) + _CLOSING_ROOM // 2
    shown = []
    for line in file.lines:
        # Markdown would take a carriage return for the end of a line.
        shown.append(line.removesuffix("\r") + "\n")
        if (room := room - _size(shown[-1])) < 0:
            shown[-1] = f"\\ {counted(len(file.lines) - len(shown) + 1, 'more line')} did not fit here\n"
            break
    return opening + "".join(shown) + closing


def _release(patch: Patch) -> str:
    return " ".join(release_parts(patch.b)[:2])


def _code(text: str) -> str:
    """Within <code>, a forge makes no link or mention of it."""
    return f"<code>{html.escape(printable(text))}</code>"


def _size(text: str) -> int:
    return len(text.encode("utf-8", "replace"))
