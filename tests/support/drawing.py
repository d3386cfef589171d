"""Pages that a script fills, and a listener that tells whether anything reached it."""

import select
import shutil
import socket

from tests.support.download_pages import html
from tests.support.programs import require

#: Draws a link for each name in the JSON list at /files.json.
LIST_FILES = """
fetch("/files.json").then((answer) => answer.json()).then((names) => {
  document.querySelector("#files").innerHTML = names.map((name) => `<li><a href="${name}">${name}</a>`).join("");
});
"""


def require_chromium():
    require(shutil.which("chromium") or shutil.which("chromium-browser"), "chromium")


def scripted(script=LIST_FILES, markup=""):
    return html(f'{markup}<ul id="files"></ul><script>{script}</script>')


class Tripwire:
    """A TCP and a UDP port on loopback. A bare connection counts as much as a request."""

    def __enter__(self):
        self.tcp, self.udp = socket.create_server(("127.0.0.1", 0)), socket.socket(type=socket.SOCK_DGRAM)
        self.udp.bind(("127.0.0.1", 0))
        self.address, self.udp_address = (f"127.0.0.1:{it.getsockname()[1]}" for it in (self.tcp, self.udp))
        return self

    def __exit__(self, *_):
        self.tcp.close()
        self.udp.close()

    def reached(self):
        ready, _, _ = select.select([self.tcp, self.udp], [], [], 0)
        return {"tcp" if it is self.tcp else "udp" for it in ready}
