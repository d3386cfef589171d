import pytest

from listwatch.text.toml import parse_toml


@pytest.mark.parametrize("part", [".a", ' . "a.b"', ".'a'", '."\\""'])
@pytest.mark.parametrize("form", ["a{} = 1", "[a{}]", "[[a{}]]", "b = {{a{} = 1}}"])
def test_a_key_of_very_many_parts_is_refused(form, part):
    assert parse_toml(form.format(part * 31))
    with pytest.raises(ValueError, match="line 2 has a key of over 32 parts"):
        parse_toml("\n" + form.format(part * 100_000))


def test_deep_nesting_is_refused():
    with pytest.raises(ValueError, match="nest"):
        parse_toml("a = " + "[" * 100_000)
