"""Random entries, and random queries paired with a plain Python filter that shares no code with the compiler."""

import re
from datetime import UTC, datetime, timedelta
from urllib.parse import quote

from listwatch.model.entry import Entry

START = datetime(2026, 1, 1, tzinfo=UTC)
WORDS = [
    "core",
    "Test",
    "test",
    "STRASSE",
    "Straße",
    "ÉCOLE",
    "école",
    "a%b",
    "a_b",
    "axb",
    'q"x',
    "NEAR",
    "日本",
    "b\\c",
]
_EXTENSIONS = ["", ".py", ".PY", ".so", ".c", ".tar.gz"]
_LISTINGS = ["", "/old/", "pkg:npm/%40s/lit@1.0", "pkg:npm/%40s/lit@1.1", "pkg:pypi/lit@1.0?file_name=lit-1.0-a.whl"]
_HOSTS = ["a.example.org", "b.example.org"]
_SIZES = [0, 1, 1024, 1025, 5000]
_DIGESTS = ["00" * 32, "00" * 31 + "01", "ab" * 32]


def random_entry(chance):
    def maybe(values):
        return chance.choice([None, *values])

    kind = chance.choice(["file", "file", "file", "dir", "symbol", "item"])
    name = chance.choice(WORDS) + (chance.choice(_EXTENSIONS) if kind == "file" else "")
    path = "/".join([*chance.sample(WORDS, chance.randint(0, 1)), name]) if kind in ("file", "dir") else None
    host, day, size = maybe(_HOSTS), maybe(range(3)), maybe(_SIZES)
    attrs = {"mime": maybe(["text/x-Python", "text/plain"]), "Tag-Line": maybe([[chance.choice(WORDS)], 7, True])}
    if kind == "symbol":
        attrs["referenced_by"] = chance.sample(["main", "tide::main", "domain"], chance.randint(0, 2))
    return Entry(
        kind,
        path or f"{kind} {name}",
        name,
        path,
        size,
        sha256=maybe(_DIGESTS),
        modified=None if day is None else START + timedelta(days=day, hours=chance.choice([0, 23])),
        url=host and f"https://{host}/" + (quote(path) + "/" * (kind == "dir") if path else "index.html"),
        host=host,
        attrs={key: value for key, value in attrs.items() if value is not None},
        size_slack=0 if size is None else chance.choice([0, 100]),
        listing=chance.choice(_LISTINGS),
    )


def random_query(chance, *, changes=False, depth=0):
    """The text of a query, and a function that says whether a change, or its entry, matches."""
    items = [_item(chance, changes, depth) for _ in range(chance.choice([1, 1, 2, 2, 3]))]
    signed = [test for text, test, is_signed in items if is_signed or not depth]
    unsigned = [test for text, test, is_signed in items if not is_signed and depth]
    return (
        " ".join(text for text, _, _ in items),
        lambda it: all(test(it) for test in signed) and (not unsigned or any(test(it) for test in unsigned)),
    )


def _item(chance, changes, depth):
    if depth < 2 and chance.random() < 0.2:
        text, test = random_query(chance, changes=changes, depth=depth + 1)
        text = f"({text})"
    else:
        text, test = _term(chance, changes)
    form = chance.random()
    if form < 0.2:
        return f"-{text}", lambda it: not test(it), True
    if form < 0.35:
        other, other_test = _term(chance, changes)
        return f"{text} OR {other}", lambda it: test(it) or other_test(it), False
    return (f"+{text}", test, True) if form < 0.5 else (text, test, False)


def _term(chance, changes):
    if changes and chance.random() < 0.3:
        field, attribute, value = chance.choice(
            [
                ("change", "type", chance.choice(["added", "changed", "removed"])),
                ("delta", "delta", chance.choice(["new", "changed", "same"])),
                ("baseline", "baseline", chance.random() < 0.5),
                ("mutated", "mutated", chance.random() < 0.5),
            ]
        )
        return f"{field}:{value}", lambda change: getattr(change, attribute) == value
    text, test = chance.choice(_entry_terms(chance))
    return text, (lambda change: test(change.entry)) if changes else test


def _entry_terms(chance):
    whole, size, digest, host = (chance.choice(values) for values in (WORDS, _SIZES, _DIGESTS, _HOSTS))
    piece = chance.choice([whole, whole[:2], whole[1:], whole.swapcase(), f"{whole}/"])
    said, day = _quoted(piece), START + timedelta(days=chance.randrange(3))
    date, extension = day.date(), chance.choice(["py", "so", "c", "gz", "tar.gz"])
    kind, source = chance.choice(["file", "dir", "symbol", "item"]), chance.choice(["one", "two", "on"])

    def holds(*texts):
        return any(piece.casefold() in text.casefold() for text in texts if text is not None)

    def fits(*texts):
        pattern = f"{re.escape(piece.casefold())}.*py"
        return any(re.fullmatch(pattern, text.casefold()) for text in texts if text is not None)

    def tags(entry):
        value = entry.attrs.get("Tag-Line", [])
        return value if isinstance(value, list) else [str(value).lower()]

    return [
        *[(said, lambda e: holds(e.name, e.path))] * 5,
        (f"{said}*py", lambda e: fits(e.name, e.path)),
        (f"name:{said}", lambda e: holds(e.name)),
        (f"name:{said}*py", lambda e: fits(e.name)),
        (f"filename:={_quoted(whole)}", lambda e: e.name == whole),
        (f"path:{said}", lambda e: holds(e.path)),
        (f"path:={_quoted(whole)}", lambda e: e.path == whole),
        (f"key:={_quoted(whole)}", lambda e: e.key == whole),
        (f"url:{_quoted('/' + quote(whole))}", lambda e: f"/{quote(whole)}".lower() in (e.url or "").lower()),
        (f"extension:{extension}", lambda e: e.name.lower().endswith(f".{extension}")),
        (f"kind:{kind.upper()}", lambda e: e.kind == kind),
        ("kind:(dir symbol)", lambda e: e.kind in ("dir", "symbol")),
        (f"source:{source}", lambda e: e.source == source),
        (f"host:{host.upper()}", lambda e: e.host == host),
        ("host:*", lambda e: e.host is not None),
        (f"size:>{size}", lambda e: e.size is not None and e.size > size),
        (f"size:<={size}", lambda e: e.size is not None and e.size <= size),
        (f"size:{size}", lambda e: e.size == size),
        ("size_exact:false", lambda e: e.size_exact is False),
        (digest.upper(), lambda e: e.sha256 == digest),
        (f"sha256:{digest[:8]}*", lambda e: (e.sha256 or "").startswith(digest[:8])),
        ("sha256:*", lambda e: e.sha256 is not None),
        (f"modified:{date}", lambda e: e.modified is not None and e.modified.date() == date),
        (f"last-modified:>{date}", lambda e: e.modified is not None and e.modified.date() > date),
        (f"first_seen:<={date}", lambda e: e.first_seen.date() <= date),
        (f"last_changed:{date}", lambda e: e.last_changed.date() == date),
        ("binary:true", lambda e: e.name.endswith(".so")),
        ("pkg:npm/@s/lit", lambda e: e.listing.startswith("pkg:npm")),
        ("pkg:pypi/LIT@1.0", lambda e: e.listing.startswith("pkg:pypi")),
        ("package:pkg:npm/@s/lit@1.1", lambda e: e.listing.endswith("@1.1")),
        ("listing:OLD", lambda e: e.listing == "/old/"),
        ("mime:python", lambda e: e.attrs.get("mime") == "text/x-Python"),
        (f"attrs.tag_line:{said}", lambda e: holds(*tags(e))),
        ("attrs.Tag-Line:(7 true)", lambda e: tags(e) in (["7"], ["true"])),
        ("attrs:plain", lambda e: e.attrs.get("mime") == "text/plain"),
        ("referenced-by:main", lambda e: bool({"main", "tide::main"} & set(e.attrs.get("referenced_by", [])))),
    ]


def _quoted(text):
    return '"' + text.replace("\\", "\\\\").replace('"', '\\"') + '"' if '"' in text else text
