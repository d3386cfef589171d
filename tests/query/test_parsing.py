import random
from datetime import UTC, datetime
from pathlib import Path

import pytest

from listwatch.errors import QueryError
from listwatch.query import MAX_LENGTH, MAX_TERMS, grammar, parse_query, quote_term
from listwatch.query.fields import FIELDS, SYNTAX
from listwatch.query.tree import EVERYTHING, WORD, Exact, Match, Not, Range, all_of, any_of
from listwatch.text.times import to_millis


def tree(text):
    return parse_query(text, changes=True).root


def word(text):
    return Match(WORD, ("", text, ""))


a, b, c = map(word, "abc")


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (" \n", EVERYTHING),
        ("a +b -c", all_of(a, b, Not(c))),
        ("a OR b c", all_of(any_of(a, b), c)),
        ("a OR b AND NOT c", any_of(a, all_of(b, Not(c)))),
        ("a or b", all_of(a, word("or"), b)),
        ("(a b) -(b c)", all_of(any_of(a, b), Not(any_of(b, c)))),
        ("(+a b c)", all_of(a, any_of(b, c))),
        ("(-a -b)", all_of(Not(a), Not(b))),
        ('"A b" "OR"', all_of(word("a b"), word("or"))),
        ("\u201cA b\u201d", word("a b")),
        (r'"a\"*\\\x"', word('a"*\\\\x')),
        ('"my dir/"*.txt', Match(WORD, ("my dir/", ".txt"))),
        ("tide::mean c++ report(1).pdf", all_of(word("tide::mean"), word("c++"), word("report(1).pdf"))),
        ("name:tide::mean", Match("name", ("", "tide::mean", ""))),
        ("FileName:=A*", Exact("name", "A*")),
        ("ext:(.PY *.so)", any_of(Exact("extension", "py"), Exact("extension", "so"))),
        ("size:>1KB", Range("size", 1025, 2**63 - 1)),
        ("size:1k..2kb", Range("size", 1024, 2048)),
        ("DA39A3EE5E6B4B0D3255BFEF95601890AFD80709", Exact("sha1", "da39a3ee5e6b4b0d3255bfef95601890afd80709")),
        ("pkg:pypi/Zope.Interface", Exact("project", "pkg:pypi/zope-interface")),
        ("https://example.org/a", Match("url", ("", "https://example.org/a", ""))),
        ("mutated:YES delta:New", all_of(Exact("mutated", True), Exact("delta", "new"))),
    ],
)
def test_text_means(text, expected):
    assert tree(text) == expected


@pytest.mark.parametrize(
    ("value", "first", "next_first"),
    [
        ("2024", (2024, 1, 1), (2025, 1, 1)),
        ("2024-02", (2024, 2, 1), (2024, 3, 1)),
        ("2024-02-29", (2024, 2, 29), (2024, 3, 1)),
        ("2024-02-29T10:30+01:00", (2024, 2, 29, 9, 30), (2024, 2, 29, 9, 31)),
    ],
)
def test_a_date_stands_for_all_of_its_period(value, first, next_first):
    low, following = (to_millis(datetime(*it, tzinfo=UTC)) for it in (first, next_first))
    assert tree(f"last-modified:{value}") == Range("modified", low, following - 1)
    assert tree(f"modified:>{value}").low == following
    assert tree(f"modified:<{value}").high == low - 1


@pytest.mark.parametrize(
    ("text", "carets", "words"),
    [
        ("a exention:py", "  ^^^^^^^^", "did you mean extension?"),
        ("a nme:(b c)", "  ^^^", "did you mean name?"),
        ("c:/windows", "^", "double quotes"),
        ("delta:new", "^^^^^", "listwatch changes"),
        ("size:>big", "      ^^^", "not a size"),
        ("size: 3", "     ^", "needs a value"),
        ("size:9..1", "     ^^^^", "lower bound first"),
        ("name:>3", "      ^", "cannot be compared"),
        ("name:~a", "     ^^", "regular expressions"),
        ("sha256:abc", "       ^^^", "first hex digits"),
        ("modified:01/02/2024", "         ^^^^^^^^^^", "not a time"),
        ("binary:maybe", "       ^^^^^", "true or false"),
        ("pkg:lit", "^^^^^^^", "not a package URL"),
        ("日本 (a (b)", "     ^", "never closed"),
        ('a "b', "  ^", "never closed"),
        ("a)", " ^", "closes no group"),
        ("a ()", "   ^", "empty"),
        ("a OR", "  ^^", "after it"),
        ("OR a", "^^", "before it"),
        ("a - b", "  ^", "right after -"),
        ("--limit", "^^", "one sign"),
        ("((((((a))))))", "     ^", "at most 5"),
        ("a\0", " ^^^^", "not a character"),
    ],
)
def test_a_fault_gets_carets_and_advice(text, carets, words):
    with pytest.raises(QueryError) as raised:
        parse_query(text)
    message, _, marks = str(raised.value).split("\n")
    assert words in message
    assert marks == f"  {carets}"


@pytest.mark.parametrize("text", ["a" * (MAX_LENGTH + 1), "a " * (MAX_TERMS + 1), "(" * 5000 + "a" + ")" * 5000])
def test_a_huge_query_is_refused_in_a_few_words(text):
    with pytest.raises(QueryError) as raised:
        parse_query(text)
    assert len(str(raised.value)) < 300


def outcome(parse, text):
    try:
        return parse(text)
    except QueryError as error:
        return str(error)


def test_the_shortcut_for_plain_queries_agrees_with_the_grammar():
    pieces = [*'ab  \t-+*:=<>.É()"\\', "OR", "NOT", "AND", "::", "name:", "size:", "pkg:", "npm/x", "1", "ext:", "x:"]
    chance = random.Random(1)
    for _ in range(4000):
        text = "".join(chance.choices(pieces, k=chance.randint(1, 7))).strip()
        assert outcome(tree, text) == outcome(lambda it: grammar.parse(it, changes=True), text), text


@pytest.mark.parametrize("value", ["", "a b", 'say "hi"', "back\\", "*", "-x", "OR", "(", "=a", ":a", "\u201cq\u201d"])
def test_a_quoted_term_means_its_value(value):
    assert tree(quote_term("key", value)) == Exact("key", value)


def test_the_docs_hold_every_field_and_form_and_their_examples_parse():
    page = (Path(__file__).parents[2] / "docs" / "search.md").read_text("utf-8")
    for form in SYNTAX:
        assert f"| `{form.example}` | {form.meaning} |" in page
        assert tree(form.example) != EVERYTHING
    for field in FIELDS:
        names = ", ".join(f"`{name}`" for name in (field.name, *field.aliases))
        assert f"| {names} | {field.type} | {field.description} | `{field.example}` |" in page
        assert field.example.startswith(field.name)
        assert tree(field.example) != EVERYTHING
