import csv
import io
import json

from hypothesis import given, settings
from hypothesis import strategies as st

from listwatch.present.cells import csv_cell, csv_column
from listwatch.present.export import csv_lines, json_lines

TEXTS = st.text(st.sampled_from('ab ,"=@-\t\n\x7f\xe9\u202e\uff1d\udce9\U0001f30a'), max_size=4)
SCALARS = [st.booleans(), st.integers(), TEXTS, st.dictionaries(TEXTS, st.integers(), max_size=1)]
COLUMNS = st.one_of(*(st.lists(st.none() | values, max_size=4) for values in (*SCALARS, st.one_of(SCALARS))))


@settings(derandomize=True, deadline=None)
@given(COLUMNS)
def test_a_column_at_once_is_each_of_its_cells(values):
    assert list(csv_column(values)) == [csv_cell(value) for value in values]
    rows = list(csv.reader(io.StringIO(csv_lines(["a", "b.c"], [{"a": value, "b": {"c": 1}} for value in values]))))
    assert [row[1:] for row in rows] == [["1"]] * len(values)


@settings(derandomize=True, deadline=None)
@given(COLUMNS)
def test_json_lines_are_those_of_the_standard_library(values):
    records = [{"a": value} for value in values]
    assert json_lines(records) == "".join(json.dumps(record, separators=(",", ":")) + "\n" for record in records)
