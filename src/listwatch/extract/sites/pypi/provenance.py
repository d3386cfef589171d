"""Who published a file, by the provenance object that an index serves for it (PEP 740)."""

from listwatch.errors import NotRecognised
from listwatch.extract.documents.parsing import parse_json
from listwatch.model.page import Link, Page

_ACCEPT = "application/vnd.pypi.integrity.v1+json, application/json;q=0.5"
#: Without the object the publisher is unknown, which must not hold up the reading of a new release.
_UNAVAILABLE = (400, 401, 403, 404, 406, 410, 500, 502, 503, 504)
#: What names the account, for each kind of publisher. The workflow is left out, since projects rename it freely.
_ACCOUNT_KEYS = ("repository", "email", "vcs_origin", "project_id")


def publisher_of(page: Page, url: str) -> str | None:
    """The publisher that the index names, such as "GitHub acme/tool". No signature is checked. Raises PartNeeded."""
    try:
        document = parse_json(page.part(Link(url, accept=_ACCEPT, api=True, tolerated=_UNAVAILABLE)))
    except NotRecognised:
        return None
    match document:
        case {"attestation_bundles": [{"publisher": {"kind": str(kind), **details}}, *_]}:
            account = next((details[key] for key in _ACCOUNT_KEYS if isinstance(details.get(key), str)), "")
            return f"{kind} {account}".strip()[:256]
    return None
