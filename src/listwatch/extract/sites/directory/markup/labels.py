"""Whether a link's text spells the name in its address: whole, cut, garbled, or with something before or after it."""

import html
import re
from dataclasses import dataclass

from listwatch.extract.sites.directory import words
from listwatch.extract.sites.directory.place import Target, ends_with

CUT = re.compile(r"\.\.>|\.\.&gt;|\.\.\.(?!>|&gt;)|\u2026|\.\.$")
_GARBLED = re.compile(r"\\x[0-9a-f]{2}|[^!-~]")
_NOT_LETTERS = re.compile(r"[\W_]")
LONGEST_LABEL = 1024
_TEXTS_TRIED = 5


@dataclass(slots=True)
class Label:
    target: Target
    #: The link's texts that spell the name. Its other texts are cells.
    parts: list[str]
    #: What they hold before the name, such as an icon's word or a path, and after it, such as a slash or a size.
    before: str = ""
    after: str = ""


def read_label(texts: list[str], targets: list[Target]) -> Label | None:
    """The target that a link's texts name, if any."""
    texts = [text for text in texts[:32] if len(text) <= LONGEST_LABEL]
    for target in targets:
        for text in texts or [""]:
            if text.removesuffix("/") == target.name.strip() and target.name:
                return Label(target, [text], after=text[len(target.name) :])
    runs = [texts[start:end] for start in (0, 1) for end in (len(texts), start + 1, start + 2) if texts[start:end]]
    runs += [[text] for text in texts[2:_TEXTS_TRIED]]
    for spells in (_whole, _within, _cut):
        for target in targets:
            for run in runs if target.name else ():
                if (around := spells("".join(run), target.name)) is not None:
                    return Label(target, run, *around)
    return None


def resembles(texts: list[str], name: str) -> bool:
    """Whether a text is the name made pretty: in other case, with spaces for underscores, or without its end."""
    wanted = _NOT_LETTERS.sub("", name).casefold()
    shown = (_NOT_LETTERS.sub("", text).casefold() for text in texts[:_TEXTS_TRIED])
    return not name.isdigit() and any(text and wanted.startswith(text) for text in shown)


# Each of these three gives what `text` has before and after the name, or None if it does not spell the name that way.


def _whole(text: str, name: str) -> tuple[str, str] | None:
    bare = text.rstrip("/\\@* ")
    after = "/" if text.endswith(("/", "\\")) else ""
    if ends_with([bare], [name.rstrip("@*")]) or ends_with([html.unescape(bare)], [name]):
        return "", after
    if text[:1] + text[-1:] == "[]" and text[1:-1].strip(" /") == name:
        return "", "/"
    # Without what is not ASCII, since that may be an icon, or a character in another encoding.
    if (shown := _GARBLED.sub("", bare)) and shown == _GARBLED.sub("", name):
        return text[:1] if words.FOLDER.fullmatch(text[:1]) else "", after
    return None


def _within(text: str, name: str) -> tuple[str, str] | None:
    before, found, after = text.rpartition(name)
    if not found:
        return None
    # Other words around "faq" or "2024" make a menu's link; around "a.zip" or "1.2.0" they do not.
    distinctive = words.has_extension(name) or bool(re.search(r"\d\.\d", name))
    before_fits = (
        not before
        or (before.endswith(("/", "\\")) and "://" not in before)
        or words.ICON.fullmatch(before.strip())
        or (distinctive and before[-1] in " \u00a0_-")
    )
    after_fits = after in ("", "/") or (after[0] in " \u00a0\t\n" and (distinctive or after.lstrip()[:1] in "([/"))
    return (before.strip(), after.strip()) if before_fits and after_fits else None


def _cut(text: str, name: str) -> tuple[str, str] | None:
    start, *rest = CUT.split(text.removesuffix("/"), maxsplit=1)
    if not rest or len(text) <= 8:
        return None
    shown, end, wanted = (_GARBLED.sub("", part) for part in (start, rest[0], name))
    if wanted.startswith(shown) and wanted.endswith(end) and (shown or end or wanted != name):
        return "", "/" if text.endswith("/") else ""
    return None
