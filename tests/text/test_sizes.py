import pytest

from listwatch.text.sizes import format_size, parse_size, parse_sizes


@pytest.mark.parametrize(
    ("text", "size", "slack"),
    [
        (" 0 ", 0, 0),
        ("1,234 bytes", 1234, 0),
        ("1\u00a0234\u00a0567", 1234567, 0),
        ("12.0 B", 12, 0),
        ("1.2 KB", 1229, 103),
        ("1,5 MiB", 1572864, 104858),
        ("0,125 MB", 131072, 1049),
        ("3m", 3 * 1024**2, 1024**2),
    ],
)
def test_a_size_carries_its_precision(text, size, slack):
    assert parse_size(text) == (size, slack)


@pytest.mark.parametrize("text", ["", "-", "-1", "1.234", "1.5", "12 apples", "²", "9" * 19, "9999999 PB"])
def test_what_is_no_size(text):
    with pytest.raises(ValueError, match=r"size|bytes"):
        parse_size(text)
    with pytest.raises(ValueError, match=r"size|bytes"):
        parse_sizes(["1", text])


@pytest.mark.parametrize(
    ("texts", "sizes", "slacks"),
    [([], [], []), (["0", "007", "4096"], [0, 7, 4096], [0, 0, 0]), (["12", "3m"], [12, 3 * 1024**2], [0, 1024**2])],
)
def test_a_column_of_sizes(texts, sizes, slacks):
    assert parse_sizes(texts) == (sizes, slacks)


@pytest.mark.parametrize(
    ("size", "text"),
    [(1023, "1023 B"), (1024, "1.0 KB"), (1024**2 - 1, "1.0 MB"), (-1536, "-1.5 KB"), (2**60, "1024.0 PB")],
)
def test_sizes_for_people(size, text):
    assert format_size(size) == text
