import pytest

from listwatch.text.strings import counted, decode_file, printable


@pytest.mark.parametrize("codec", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252"])
@pytest.mark.parametrize("line_end", ["\n", "\r\n", "\r"])
def test_a_saved_file_reads_the_same_in_any_encoding(codec, line_end):
    assert decode_file(f"café €{line_end}b".encode(codec)) == "café €\nb"


def test_what_a_terminal_would_act_on_is_spelled_out():
    assert printable("é\x1b[2J\n\x9b\u202e\udce9") == r"é\x1b[2J\n\x9b\u202e\udce9"


def test_counts_agree_with_their_nouns():
    assert [counted(1, "page"), counted(2000, "page"), counted(0, "entry", "entries")] == [
        "1 page",
        "2,000 pages",
        "0 entries",
    ]
