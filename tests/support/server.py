"""A loopback HTTP server whose answers a test can change between requests."""

import json
import mimetypes
import socket
import threading
import time
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import parse_qsl, unquote, urlsplit


@dataclass
class Request:
    method: str
    target: str
    headers: object
    body: bytes
    at: float
    #: The BaseHTTPRequestHandler, for an answer that must write to the socket itself.
    handler: object

    @property
    def path(self):
        return unquote(urlsplit(self.target).path)

    @property
    def query(self):
        return dict(parse_qsl(urlsplit(self.target).query))


@dataclass
class Reply:
    body: bytes | str = b""
    status: int = 200
    content_type: str | None = "text/html; charset=utf-8"
    headers: dict = field(default_factory=dict)


class Server(ThreadingHTTPServer):
    """`with Server(answer) as site`. `answer(request)` gives a Reply, a string of HTML, or None to hang up."""

    request_queue_size = 256

    def __init__(self, answer, host="127.0.0.1"):
        super().__init__((host, 0), _Handler)
        self.answer = answer
        self.requests = []
        self.url = f"http://{host}:{self.server_port}"

    def __enter__(self):
        threading.Thread(target=self.serve_forever, daemon=True).start()
        return self

    def __exit__(self, *exc):
        # This wakes the thread that waits for a connection, which would otherwise sit out its poll.
        self.socket.shutdown(socket.SHUT_RD)
        self.shutdown()
        self.server_close()

    @property
    def targets(self):
        return [request.target for request in self.requests if request.target != "/robots.txt"]


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def handle(self):
        try:
            super().handle()
        except ConnectionError:
            self.close_connection = True

    def do_GET(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        request = Request(self.command, self.path, self.headers, body, time.monotonic(), self)
        self.server.requests.append(request)
        reply = self.server.answer(request)
        if reply is None:
            self.close_connection = True
            return
        reply = Reply(reply) if isinstance(reply, str) else reply
        body = reply.body.encode() if isinstance(reply.body, str) else reply.body
        self.send_response(reply.status)
        for name, value in {"Content-Type": reply.content_type, "Content-Length": len(body), **reply.headers}.items():
            if value is not None:
                self.send_header(name, str(value))
        self.end_headers()
        if self.command != "HEAD":
            self.wfile.write(body)

    def do_HEAD(self):
        self.do_GET()

    def do_POST(self):
        self.do_GET()

    def do_CONNECT(self):
        self.server.requests.append(Request(self.command, self.path, self.headers, b"", time.monotonic(), self))
        self.send_error(501)

    def log_message(self, *args):
        pass


def pages(table):
    """Answer from a dict of request targets, which the test may go on changing."""
    return lambda request: table.get(request.target, Reply(status=404))


def static(folder):
    """Answer with the files of a folder."""

    def answer(request):
        file = Path(folder, request.path.lstrip("/"))
        file = file / "index.html" if file.is_dir() else file
        if not file.is_file():
            return Reply(status=404)
        return Reply(file.read_bytes(), content_type=mimetypes.guess_type(file.name)[0])

    return answer


def replay(*folders):
    """Answer from folders of captured responses, each with an index.json; later folders lie over earlier ones."""

    def key(target):
        parts = urlsplit(target)
        return unquote(parts.path), tuple(sorted(parse_qsl(parts.query)))

    saved = {
        key(target): (folder, reply)
        for folder in map(Path, folders)
        for target, reply in json.loads((folder / "index.json").read_text()).items()
    }

    def answer(request):
        folder, reply = saved.get(key(request.target), (None, {"status": 404}))
        body = (folder / reply["file"]).read_bytes() if reply.get("file") else b""
        location = reply.get("location") and urlsplit(reply["location"])._replace(scheme="", netloc="").geturl()
        return Reply(body, reply["status"], reply.get("content_type"), {"Location": location})

    return answer
