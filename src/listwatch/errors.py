"""The errors that reach a user. Each message says what went wrong, where, and what to do next."""

from typing import NoReturn


class ListwatchError(Exception):
    """Something could not be done. The command line prints the message and exits with `exit_status`."""

    exit_status = 1


class UsageError(ListwatchError):
    """The request itself is wrong: an argument, the configuration or a query."""

    exit_status = 2


class ConfigError(UsageError):
    """One or more faults in the configuration, each naming its file and key."""

    def __init__(self, *problems: str) -> None:
        super().__init__("\n".join(problems))
        self.problems = problems


class QueryError(UsageError):
    """A query that cannot be read or answered."""


class StoreError(ListwatchError):
    """The database could not be opened, read or written."""


class NoIndex(StoreError):
    """There is no index where one was to be read."""


class StoreUnavailable(StoreError):
    """The database cannot be reached just now. The same call may succeed later."""


class DeadlineExceeded(StoreError):
    """A read took longer than it was allowed."""


class Busy(ListwatchError):
    """Another process holds the lease on a source or a notification target, or has taken it over."""


class PageError(ListwatchError):
    """One page could not be read. The crawl goes on, and what the page listed stays as it was."""


class FetchError(PageError):
    """A page could not be fetched whole. `status` is the HTTP status, where the server gave a final one."""

    def __init__(self, message: str, status: int | None = None) -> None:
        super().__init__(message)
        self.status = status
        #: The start of the server's error page. It may echo a secret, so it is never shown.
        self.body = b""


class Barred(PageError):
    """robots.txt forbids the page."""


class NotRecognised(PageError):
    """The page is not the listing that was expected, or its rows cannot be read."""


def raise_first(errors: Exception) -> NoReturn:
    """Raise the first error of a task group, with its own cause, as if no group had lain between."""
    while isinstance(errors, ExceptionGroup):
        errors = errors.exceptions[0]
    raise errors from errors.__cause__
