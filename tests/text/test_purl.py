"""The usual purls are read and spelled without the library, and must come out as with it."""

from contextlib import suppress

from hypothesis import example, given
from hypothesis import strategies as st
from packageurl import PackageURL

from listwatch.text.purl import NORMALISED_NAMES, Purl, parse_purl, project_of

_words = st.lists(st.sampled_from(["a", "B", "1", ".", "_", "-", "@", "/", "%40", "+", "?", "@s/"]), max_size=3).map(
    "".join
)
_types = st.sampled_from(["npm", "pypi", "github"])


@given(_types, _words, st.none() | _words, st.none() | _words)
@example("npm", "@s/", "1.0-B", None)
@example("npm", "%40s/", None, None)
@example("pypi", "a_", "1", "A_1.whl")
def test_a_purl_is_spelled_and_read_as_the_library_does(kind, start, version, file_name):
    namespace, _, name = NORMALISED_NAMES.get(kind, str)(f"{start}z").rpartition("/")
    qualifiers = {"file_name": file_name} if file_name else None
    text = PackageURL(kind, namespace or None, name, version, qualifiers).to_string()
    assert str(Purl(kind, f"{start}z", version, file_name)) == text
    for written in (text, f"pkg:{kind}/{start}z@{version}"):
        # The space takes a purl the long way round.
        assert _parsed(written) == _parsed(f" {written}")


def _parsed(text):
    with suppress(ValueError):
        return parse_purl(text)


def test_the_project_of_a_purl_has_no_version_or_qualifiers():
    assert project_of("pkg:npm/%40acme/tool@1.0.0") == "pkg:npm/%40acme/tool"
    assert project_of("pkg:pypi/tool@1.0?file_name=tool-1.0.tar.gz") == "pkg:pypi/tool"
    assert project_of("pkg:deb/acme/tool?arch=amd64") == "pkg:deb/acme/tool"
