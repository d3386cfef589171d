import csv
import io
import json
import sys

import click
import pytest

from listwatch.cli.output.records import write_records
from listwatch.cli.output.tables import Column, display_width

NASTY = "\x1b[2Ja\r\nb\u202e"


@pytest.fixture
def terminal(capsys, monkeypatch):
    """Prints a table to a terminal 40 cells wide, and gives what it shows."""

    def show(records, columns):
        monkeypatch.setattr(sys.stdout, "isatty", lambda: True)
        write_records(records, "table", (), columns)
        return capsys.readouterr().out

    monkeypatch.setenv("COLUMNS", "40")
    monkeypatch.setenv("TERM", "xterm")
    monkeypatch.delenv("NO_COLOR", raising=False)
    return show


def test_csv_cells_are_safe_in_a_spreadsheet(capsys):
    values = ["=1+1", " @a", "-2", "\t+3", -2, None, True, {"a": ["é"]}, 'a,"b"', NASTY]
    write_records([{"n": 0, "in": {"v": value}} for value in values], "csv", ("n", "in.v"))
    assert [row[1] for row in csv.reader(io.StringIO(capsys.readouterr().out))] == [
        *("in.v", "'=1+1", "' @a", "'-2", "'\\t+3", "-2", "", "true", '{"a":["é"]}', 'a,"b"'),
        "\\x1b[2Ja\\r\\nb\\u202e",
    ]


def test_jsonl_keeps_any_text_on_one_harmless_line(capsys):
    write_records([{"v": NASTY}], "jsonl", ("v",))
    line = capsys.readouterr().out.removesuffix("\n")
    assert line.isprintable()
    assert json.loads(line) == {"v": NASTY}


def test_a_piped_table_is_whole_plain_and_says_when_it_is_cut(capsys):
    records = [{"a": "x" * 300, "b": NASTY}, {"a": "y"}]
    assert write_records(records, "table", ("a", "empty", "b"), limit=1) == 1
    printed = capsys.readouterr()
    assert printed.out.split() == ["A", "B", "x" * 300, "\\x1b[2Ja\\r\\nb\\u202e"]
    assert "--limit 0" in printed.err


def test_a_table_fits_the_terminal_and_keeps_the_end_of_a_path(terminal):
    columns = [Column("path", colour="red"), Column("size", right=True), Column("more", shrink="drop")]
    shown = terminal([{"path": "日本語/" * 20 + "end.py", "size": 5, "more": "m"}], columns)
    heading, row = click.unstyle(shown).splitlines()
    assert "\x1b[31m" in shown
    assert heading.split() == ["PATH", "SIZE"]
    assert display_width(heading) == display_width(row) == 40
    assert "…" in row
    assert "end.py" in row


def test_a_wrapped_column_loses_nothing(terminal):
    words = [f"word{n}" for n in range(30)]
    shown = terminal([{"id": 1, "what": " ".join(words)}], [Column("id"), Column("what", shrink="wrap")])
    assert click.unstyle(shown).split() == ["ID", "WHAT", "1", *words]
    assert max(map(len, click.unstyle(shown).splitlines())) <= 40
