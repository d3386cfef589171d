from hypothesis import given
from hypothesis import strategies as st

from listwatch.model.names import are_binary, is_binary

PIECES = [
    "/",
    ".",
    "bin",
    "libexec",
    "x.data/scripts",
    "so",
    "SO",
    "1",
    "2b",
    "dll",
    "a",
    "py",
    "tool",
    "\n",
    "\u212a",
    "o",
]
PATHS = st.lists(st.sampled_from(PIECES), max_size=7).map("".join)


def test_binaries_among_other_files():
    binaries = ["lib/x.so", "x.so.1.2b", "X.DLL", "bin/tool", "v1.0/sbin/tool", "x-1.data/scripts/tool"]
    others = ["x.so.txt", "bin/tool.py", "so", "bin", "x.sock", "cabin/tool"]
    assert are_binary(binaries + others) == [True] * len(binaries) + [False] * len(others)


@given(st.lists(PATHS, max_size=20))
def test_a_column_is_judged_as_each_of_its_paths_would_be(paths):
    assert are_binary(paths) == list(map(is_binary, paths))
