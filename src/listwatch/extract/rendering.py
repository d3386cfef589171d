"""The keys of the types whose pages a browser may draw first. The crawl itself acts on them."""

from typing import Annotated

from listwatch.extract.base import LaterKey, Options


class RenderOptions(Options):
    render: Annotated[bool, LaterKey] = False
    """Have a headless Chromium run the page's scripts first. It needs the extra `browser`."""
    render_skip: Annotated[tuple[str, ...], LaterKey] = ()
    """With `render`: parts of the addresses that the page may not ask for, such as "/api/me". "*" is any text."""
