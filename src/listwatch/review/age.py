"""The rules about how lately a release, or a whole package, was published."""

from collections.abc import Iterator
from datetime import datetime, timedelta

from listwatch.alerts.rules import YOUNG
from listwatch.model.alert import Reason
from listwatch.present.review import age_in_words
from listwatch.text.times import now

#: Most malicious releases are found, and taken down, within this time.
USUAL_MIN_AGE = timedelta(days=3)


def too_new(published: datetime, min_age: timedelta | None) -> Iterator[Reason]:
    """`min_age` is the user's own limit, if there is one."""
    limit = USUAL_MIN_AGE if min_age is None else min_age
    if limit and (age := now() - published) < limit:
        text = f"it was published {age_in_words(age)} ago, which is under {age_in_words(limit)}"
        yield Reason("too-new", "low" if min_age is None else "high", text, None, "age")


def young_package(name: str, first_published: datetime | None) -> Iterator[Reason]:
    """A package that the lock gains is as suspect for its age as one that another package comes to depend on."""
    if first_published and (age := now() - first_published) <= YOUNG:
        text = f"the lock gains this package, which was first published {age_in_words(age)} ago"
        yield Reason("dependency-added", "high", text, None, name)
