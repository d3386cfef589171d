"""Serving the sample site on a free loopback port."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import unquote, urlsplit

_TYPES = {b"<": "text/html; charset=utf-8", b"{": "application/json"}


@contextmanager
def serving(pages: dict[str, str | bytes]) -> Iterator[str]:
    """Gives the site's URL. The caller may go on changing `pages`."""

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self) -> None:
            page = pages.get(unquote(urlsplit(self.path).path))
            if page is None:
                self.send_error(404)
                return
            body = page.encode() if isinstance(page, str) else page
            self.send_response(200)
            self.send_header("Content-Type", _TYPES.get(body[:1], "application/octet-stream"))
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            self.wfile.write(body)

        def log_message(self, *args: object) -> None:
            """The demo's output is listwatch's alone."""

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.05,), daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()
