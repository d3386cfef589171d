"""Symbols from single Doxygen pages, and from pages that repeat one another."""

from contextlib import suppress
from html import escape
from itertools import permutations

import pytest

from listwatch.errors import NotRecognised
from listwatch.extract.sites.doxygen.extractor import DoxygenExtractor
from listwatch.model.page import Link, Page
from tests.support.doxygen import ROOT, anchor, callers, extract, merge, page, row
from tests.support.fuzz import mutations

VALUES = (
    '<table class="fieldtable"><tr><th>Enumerator</th></tr><tr><td class="fieldname"><a id="v1"></a>Ash&#160;</td>'
    '<td class="fielddoc"><p>Grey.</p><p>At length.</p></td></tr></table>'
)
OVEN = page(
    "kiln::Oven< T > Class Template Reference",
    row("void", "heat", " (int cone)", "Heats.", detail=callers("cool()", "main()", "heat()", "a::B< T, N >::c()")),
    row("void", "cool", " () const", detail=callers("kiln::operator<()", "operator,()", words="References")),
    row("enum class", "Glaze", " : char { Ash = 1 << 2, Salt = f(1, 2) }", "Colours.", detail=VALUES),
    row("T", "make", " ()", template="template<typename T >"),
    text='<p>An oven. <a href="#details">More...</a></p>',
)


def symbols(name, body):
    return {entry.key: entry for entry in extract(name, body).entries}


def member(*args, section="pub-methods", **options):
    """The one member of a class `K`."""
    return extract("classK.html", page("K Class Reference", row(*args, **options), section=section)).entries[1]


def test_a_class_page_gives_the_class_and_each_member():
    found = symbols("classkiln_1_1Oven.html", OVEN)
    assert {key: (entry.attrs["signature"], entry.attrs["brief"]) for key, entry in found.items()} == {
        "class kiln::Oven": ("class kiln::Oven< T >", "An oven."),
        "function kiln::Oven::heat(int)": ("void kiln::Oven::heat(int cone)", "Heats."),
        "function kiln::Oven::cool() const": ("void kiln::Oven::cool() const", ""),
        "function kiln::Oven::make() template<typename>": ("template <typename T> T kiln::Oven::make()", ""),
        "enum kiln::Oven::Glaze": ("enum class kiln::Oven::Glaze : char", "Colours."),
        "enumvalue kiln::Oven::Glaze::Ash": ("kiln::Oven::Glaze::Ash = 1 << 2", "Grey."),
        "enumvalue kiln::Oven::Glaze::Salt": ("kiln::Oven::Glaze::Salt = f(1, 2)", ""),
    }
    heat = found["function kiln::Oven::heat(int)"]
    assert (heat.kind, heat.name, heat.path) == ("symbol", "kiln::Oven::heat", None)
    assert heat.url == f"{ROOT}classkiln_1_1Oven.html#{anchor('heat (int cone)')}"
    assert not any(entry.summary for entry in found.values())


def test_callers_get_their_scope_back_and_leave_out_the_symbol_itself():
    found = symbols("classkiln_1_1Oven.html", OVEN)
    assert found["function kiln::Oven::heat(int)"].attrs["referenced_by"] == ["a::B::c", "kiln::Oven::cool", "main"]
    assert found["function kiln::Oven::cool() const"].attrs["references"] == ["kiln::operator<", "operator,"]


@pytest.mark.parametrize(
    ("detail", "expected"),
    [
        (
            '<p class="reference">Referenced by a(), <a href="#">b()</a>, and C&lt; T, U &gt;::d.</p>',
            ["C::d", "a", "b"],
        ),
        ('<p>Referenced by <a class="el" href="#">old()</a>.</p>', ["old"]),
        ('<p>Referenced by the <a class="el" href="#">Oven</a> class.</p>', []),
        (callers("f()", words="Wird benutzt von"), ["f"]),
        (callers("g()", words="Käyttää") + callers("f()", words="Kutsujat"), ["f"]),
        (callers("f()", words="Kutsujat"), None),
    ],
)
def test_lists_of_callers_in_their_several_forms(detail, expected):
    assert member("void", "run", " ()", detail=detail).attrs.get("referenced_by") == expected


@pytest.mark.parametrize(
    ("rest", "overload"),
    [
        (" (void)", "()"),
        (" (unsigned long, unsigned n, long long int m)", "(unsigned long, unsigned, long long int)"),
        (" (const char *s=\"a, b\", char c=',')", "(const char*, char)"),
        (" (std::map< int, T > m={1, 2}, bool b=1< 2, int n=3)", "(std::map<int, T>, bool, int)"),
        (" (void(*visit)(int hour, T), int(&row)[4])", "(void(*)(int, T), int(&)[4])"),
        (" (const int n, char *const p, const T &t, struct tm)", "(int, char*, const T&, struct tm)"),
        (" (Args &&... args, std::size_t, const char *format,...)", "(Args&&..., std::size_t, const char*, ...)"),
        (" () const &noexcept override", "() const &"),
        (" () &&=delete", "() &&"),
        (" () -> const T &", "()"),
    ],
)
def test_a_key_has_parameter_types_and_qualifiers_only(rest, overload):
    assert member("void", "f", rest).key == f"function K::f{overload}"


@pytest.mark.parametrize(
    ("one", "other"),
    [
        (("int(*", "hook", " )(int a)"), ("int(*)", "hook", " (int a)")),
        (("typedef void(*", "Alarm", ") (int n)"), ("typedef void(*)", "Alarm", "(int n)")),
        (("#define", "TWICE", "(x,  y)\xa0\xa0\xa0((x) * 2)"), ("#define", "TWICE", "(x, y)")),
        (("#define", "GLOB", '\xa0"/*" /* all */'), ("#define", "GLOB", '\xa0"/*"')),
        (("def", "turn", " (self)"), ("", "turn", " (self)")),
    ],
)
def test_releases_that_print_a_declaration_differently_give_one_entry(one, other):
    assert (member(*one).key, member(*one).attrs) == (member(*other).key, member(*other).attrs)


@pytest.mark.parametrize(
    ("declaration", "section", "key"),
    [
        (("class", "Potter"), "friends", "friend K::Potter"),
        (("void", "print", " (K &k)"), "related", "related K::print(K&)"),
        (("Tag", "level", " (4)"), "pub-static-attribs", "variable K::level"),
        (("enum state", "now"), "", "variable K::now"),
        (("using", "Id", " = int"), "", "typedef K::Id"),
        (("int", "Volume", " [get, set]"), "properties", "property K::Volume"),
        (("", "operator()", " (int n)"), "", "function K::operator()(int)"),
    ],
)
def test_each_sort_of_member_has_its_type(declaration, section, key):
    assert member(*declaration, section=section).key == key


def test_templates_that_differ_only_in_their_condition_are_told_apart():
    rows = [row("void", "f", " (T v)", template=f"template<class T, enable_if_t< {it}< T > > = 0>") for it in "ab"]
    rows += [row(left, "as", " ()", template="template<>") for left in ("int", "bool")]
    keys = symbols("classK.html", page("K Class Reference", *rows))
    assert len(keys) == 5
    assert not any("#" in key for key in keys)


@pytest.mark.parametrize(
    ("file", "title", "key", "name"),
    [
        ("classS_3_01T_01_4", "S< T > Class Reference", "class S< T >", "S< T >"),
        ("a00012", "n::S< T, N >::Peg Struct Reference", "struct n::S::Peg", "n::S::Peg"),
        ("a00012", "S< int > Class Reference", "class S< int >", "S< int >"),
        ("namespaceorg_1_1pots", "Package org.pots", "namespace org::pots", "org.pots"),
        ("classn_1_1_oven", "Référence de la classe n::Oven", "class n::Oven", "n::Oven"),
        ("structclay", "clay结构体 参考", "struct clay", "clay"),
    ],
)
def test_the_subject_comes_from_the_title_and_the_file_name(file, title, key, name):
    assert [(entry.key, entry.name) for entry in extract(f"{file}.html", page(title)).entries] == [(key, name)]


@pytest.mark.parametrize("file", ["group__api.html", "guide.html"])
def test_a_page_that_only_sounds_like_a_class_is_no_symbol(file):
    assert extract(file, page("Widget Class Reference")).entries == []


def test_python_names_have_dots_and_no_overloads():
    body = page("pots.Wheel Class Reference", row("def", "turn", " (self, speed=3)"), text="<ul><li>pots.py</li></ul>")
    assert symbols("classpots_1_1Wheel.html", body)["function pots::Wheel::turn"].name == "pots.Wheel.turn"


def test_inherited_rows_and_rows_of_other_pages_give_nothing():
    inherited = ('<tr class="inherit_header"><td>Inherited</td></tr>' + row("void", "base", " ()")[0], "")
    grouped = row("void", "cool", " ()", on="group__heat.html", prefix="ga")
    assert list(symbols("classK.html", page("K Class Reference", grouped, inherited))) == ["class K"]


def block(declared, parameters=None, *, templates=(), labels=()):
    """A detail block that no row links to."""
    cells = f'<td class="memname">{escape(declared)} </td>'
    if parameters is not None:
        cells += f'<td>(</td><td class="paramtype">{escape(parameters)}</td><td>)</td><td> const</td>'
    above = "".join(f'<div class="memtemplate">{escape(it)}</div>' for it in templates)
    beside = "".join(f'<span class="mlabel">{it}</span>' for it in labels)
    return "", (
        f'<a id="{anchor(declared)}"></a><h2 class="memtitle"><a href="#{anchor(declared)}">*</a></h2>'
        f'<div class="memitem"><div class="memproto">{above}<table class="memname"><tr>{cells}</tr></table>{beside}'
        '</div><div class="memdoc"></div></div>'
    )


@pytest.mark.parametrize(
    ("rowless", "key", "signature"),
    [
        (block("int K::size", ""), "function K::size() const", "int K::size() const"),
        (
            block("bool K< T >::has", "U u", templates=["template<class T >", "template<class U >"], labels=["static"]),
            "function K::has(U) const template<typename>",
            "template <class U> static bool K::has(U u) const",
        ),
        (block("K::operator bool", ""), "function K::operator bool() const", "K::operator bool() const"),
        (block("int K::cells[4] = {}"), "variable K::cells", "int K::cells[4] = {}"),
        (block("typedef void(* K::hook) (int)"), "typedef K::hook", "typedef void(*K::hook)(int)"),
        (block("friend class ns::Peer", labels=["friend"]), "friend K::ns::Peer", "friend class K::ns::Peer"),
    ],
)
def test_a_member_without_a_row_is_read_from_its_description(rowless, key, signature):
    found = symbols("classK.html", page("K Class Reference", rowless))
    assert set(found) == {"class K", key}
    assert found[key].attrs["signature"] == signature
    assert "brief" not in found[key].attrs


def test_the_fields_of_an_unnamed_struct_belong_to_the_field_that_has_it():
    rows = (
        '<tr><td class="memItemLeft">struct {</td></tr>'
        '<tr><td class="memItemLeft">&#160;int&#160;&#160;&#160;<b>w</b></td></tr>'
        '<tr><td class="memItemLeft">}&#160;</td><td class="memItemRight"><b>size</b></td></tr>'
    )
    found = symbols("classK.html", page("K Class Reference", (rows, "")))
    assert sorted(found) == ["class K", "variable K::size", "variable K::size::w"]


def c_library(brief):
    def source(name, *rows):
        local = row("static int", "helper", " ()", f"Of {name}."), row("#define", "LIMIT", f"\xa0{len(name)}")
        return extract(f"{name}_8c.html", page(f"/build/{name}.c File Reference", *local, *rows)).entries

    declared = row("int", "dig", " (int depth=1)", brief, detail=callers("helper()"))
    return [
        extract("clay_8h.html", page("clay.h File Reference", declared)).entries,
        source("clay", row("int", "dig", " (const int d)", brief, detail=""), row("int", "main", " ()", "One.")),
        source("gravel", row("int", "main", " ()", "Two."), row("int", "sift", " ()", brief)),
    ]


@pytest.mark.parametrize("order", list(permutations(range(3))))
def test_an_edit_is_reported_once_and_nothing_else_is_in_any_order_of_pages(order):
    before, after, index = c_library("Old."), c_library("New."), {}
    names = ["LIMIT", "LIMIT", "dig", "helper", "helper", "main", "main", "sift"]
    assert merge(index, [before[i] for i in order]) == [("added", name) for name in names]
    assert merge(index, [before[i] for i in reversed(order)]) == []
    assert index["function dig(int)"].attrs["signature"] == "int dig(int depth=1)"
    assert "function helper() in gravel.c" in index
    assert merge(index, [after[i] for i in order]) == [("changed", "dig"), ("changed", "sift")]


@pytest.mark.parametrize(
    ("body", "reason"),
    [
        ("<html><title>Back soon</title><body>Maintenance</body></html>", "Back soon"),
        ("", "blank page"),
        (OVEN.replace("memItemLeft", "cell"), "row cannot be read"),
        (OVEN.replace("memItem", "x").replace("memitem:", "x").replace("memdesc:", "x"), "no readable summary row"),
        (OVEN.replace('class="memitem"', 'class="card"'), "detail block of heat"),
        (OVEN.replace('class="title"', 'class="caption"'), "title does not say"),
        (OVEN.replace('<a class="el" href="#', '<i href="#'), "no name"),
    ],
    ids=lambda value: value[-20:],
)
def test_a_page_that_cannot_be_read_is_never_an_empty_one(body, reason):
    with pytest.raises(NotRecognised, match=reason):
        extract("classkiln_1_1Oven.html", body)


def test_a_page_cut_anywhere_in_its_contents_is_refused():
    for end in range(0, OVEN.index("<!-- contents -->"), 23):
        with pytest.raises(NotRecognised):
            extract("classkiln_1_1Oven.html", OVEN[:end])


def test_a_page_is_detected_by_what_doxygen_writes():
    def options(body):
        return DoxygenExtractor.options_for_page(Page(Link(ROOT), ROOT, body.encode()))

    assert options(OVEN) == options("<html><body><!-- Generated by Doxygen 1.6.2 --></body></html>") == {"url": ROOT}
    assert options('<html><body><a href="doxygen.css">Doxygen 1.9.4</a></body></html>') is None


def test_damaged_pages_are_read_or_refused():
    read = 0
    for body in mutations(OVEN.encode(), 1, 400):
        with suppress(NotRecognised):
            read += bool(extract("classkiln_1_1Oven.html", body).entries)
    assert read
