"""Where a page leads: the listings that it starts, and the next page of its own."""

from typing import Any
from urllib.parse import urlsplit

from listwatch.extract.sites.custom.options import CustomOptions
from listwatch.extract.sites.custom.view import PageToken, View
from listwatch.model.page import Link, Page
from listwatch.text.dates import parse_date
from listwatch.text.urls import parameter_of, resolve, with_parameter

#: The role of every page of a listing but its first.
LATER_PAGE = "next"
_LONGEST_STAMP = 200


def is_later_page(link: Link) -> bool:
    return link.role == LATER_PAGE or link.by_header


def follow_links(page: Page, view: View, options: CustomOptions, problems: list[str]) -> list[Link]:
    if not options.follow:
        return []
    targets = view.targets(options.follow)
    if not all(isinstance(target, str) for target in targets):
        problems.append(f"`follow` ({options.follow!r}) selects something other than URLs")
    stamps = view.stamps(options.follow, options.stamp) if options.stamp else {}
    # For a URL that is written twice, the first stamp counts.
    urls: dict[str | None, str] = {}
    for target in targets:
        if isinstance(target, str):
            url = resolve(view.base, target)
            urls[url] = urls.get(url) or stamps.get(target, "")[:_LONGEST_STAMP]
    read_already = (page.url, page.link.url, options.url)
    return [
        Link(url, listing=_path_and_query(url), stamp=stamp, stamp_time=_time_in(stamp))
        for url, stamp in urls.items()
        if url and url not in read_already
    ]


def _time_in(stamp: str) -> int | None:
    try:
        return int(parse_date(stamp)[0].timestamp()) if stamp else None
    except ValueError:
        return None


def next_link(page: Page, view: View, options: CustomOptions, problems: list[str]) -> Link | None:
    """The next page, as the page names it or, failing a `next` selector, as `page_param` lets us guess it."""
    try:
        if options.next:
            urls = list(
                dict.fromkeys(_named(page, view, options, target) for target in view.next_targets(options.next))
            )
        else:
            urls = [_counted(page, options, options.page_param)] if options.page_param else []
    except ValueError as error:
        problems.append(f"the next page cannot be found: {error}")
        return None
    if not urls:
        return None
    if len(urls) > 1:
        problems.append(f"`next` ({options.next!r}) selects {len(urls)} different pages: narrow it to the next one")
    if urls[0] in (page.url, page.link.url):
        problems.append(f"the next link ({options.next!r}) points at the page itself, so the list may be incomplete")
        return None
    return Link(urls[0], page.link.listing, page.link.section, LATER_PAGE, if_missing="fail" if options.next else "end")


def _named(page: Page, view: View, options: CustomOptions, target: Any) -> str:
    if options.page_param and target is True:
        return _counted(page, options, options.page_param)
    if options.page_param and type(target) in (str, int, PageToken):
        if str(target).startswith(("?", "http://", "https://")) or f"{options.page_param}=" in str(target):
            return resolve(view.base, target) or page.url
        return with_parameter(_address(page), options.page_param, str(target))
    if isinstance(target, str) and not isinstance(target, PageToken) and (url := resolve(view.base, target)):
        return url
    raise ValueError(
        f"`next` selects {str(target)[:80]!r}, which is not an http(s) link; for a cursor or a number, set `page_param`"
    )


def _counted(page: Page, options: CustomOptions, name: str) -> str:
    url = _address(page)
    start = options.page_start if options.page_start is not None else int(options.page_step == 1)
    value = parameter_of(url, name) or str(start)
    if not (value.isascii() and value.isdigit()):
        raise ValueError(f"the URL's parameter {name!r} is {value[:40]!r}, not a number")
    return with_parameter(url, name, str(int(value) + options.page_step))


def _address(page: Page) -> str:
    # What was asked for, since a redirect may drop or clamp the page number.
    return page.link.url or page.url


def _path_and_query(url: str) -> str:
    parts = urlsplit(url)
    return f"{parts.path}?{parts.query}" if parts.query else parts.path
