"""Imitations of bucket and forge APIs, written from their documentation."""

import hashlib
import json
from bisect import bisect_right
from itertools import count
from urllib.parse import quote_plus
from xml.sax.saxutils import escape

from tests.support.server import Reply


def sha256(body):
    return hashlib.sha256(body).hexdigest()


def sums(files):
    """As sha256sum writes them."""
    return "".join(f"{sha256(body)}  {name}\n" for name, body in files.items()).encode()


def xml(text, status=200):
    return Reply(f'<?xml version="1.0" encoding="UTF-8"?>\n{text}', status, "application/xml")


def tags(**values):
    return "".join(f"<{name}>{escape(str(value))}</{name}>" for name, value in values.items() if value is not None)


class Store:
    """Answers for one bucket at `root`, from the dict `objects`.

    `dialect` is "s3"; "v1", which knows neither version 2 nor encoded keys; "strict", which also refuses to be asked
    for them; or "azure".
    """

    def __init__(self, objects, dialect="s3", root="/builds", page_size=3):
        self.objects, self.dialect, self.root, self.page_size = objects, dialect, root, page_size

    def __call__(self, request):
        query, key = request.query, request.path.removeprefix(f"{self.root}/")
        if request.path.rstrip("/") != self.root:
            found = self.objects.get(key)
            return xml("<Error><Code>NoSuchKey</Code></Error>", 404) if found is None else Reply(found)
        if ("restype" in query) != (self.dialect == "azure") or (self.dialect == "strict" and "list-type" in query):
            return xml("<Error><Code>InvalidArgument</Code></Error>", 400)
        prefix, is_v2 = query.get("prefix", ""), self.dialect == "s3" and "list-type" in query
        token = query.get("continuation-token" if is_v2 else "marker")
        after = token or query.get("start-after", "") * is_v2
        after = bytes.fromhex(token).decode() if token and (is_v2 or self.dialect == "azure") else after
        keys = sorted(it for it in self.objects if it.startswith(prefix))
        keys = keys[bisect_right(keys, after) :]
        if "delimiter" in query:
            keys = [it for it in keys if "/" not in it[len(prefix) :]]
        shown, more = keys[: self.page_size], len(keys) > self.page_size
        cursor = shown[-1].encode().hex() if more else None
        if self.dialect == "azure":
            rows = "".join(f"<Blob>{tags(Name=it)}<Properties>{self._facts(it)}</Properties></Blob>" for it in shown)
            head = tags(Prefix=prefix or None, Marker=token)
            return xml(
                f"<EnumerationResults>{head}<Blobs>{rows}</Blobs>{tags(NextMarker=cursor or '')}</EnumerationResults>"
            )
        spell = (lambda text: quote_plus(text, "/")) if is_v2 else str
        head = tags(Prefix=spell(prefix), IsTruncated=str(more).lower())
        if is_v2:
            head += tags(KeyCount=len(shown), EncodingType="url", ContinuationToken=token, NextContinuationToken=cursor)
        else:
            head += tags(Marker=after)
        rows = "".join(f"<Contents>{tags(Key=spell(it))}{self._facts(it)}</Contents>" for it in shown)
        return xml(f'<ListBucketResult xmlns="http://s3.amazonaws.com/doc/2006-03-01/">{head}{rows}</ListBucketResult>')

    def _facts(self, key):
        etag, size = sha256(self.objects[key])[:32], len(self.objects[key])
        if self.dialect == "azure":
            return tags(**{"Last-Modified": "Sun, 01 Mar 2026 12:00:00 GMT", "Etag": etag, "Content-Length": size})
        return tags(LastModified="2026-03-01T12:00:00.000Z", ETag=f'"{etag}"', Size=size)


class Forge:
    """Answers for the repository acme/tool, as "github" (Enterprise's paths) or as "gitlab"."""

    def __init__(self, kind="github", *, page_size=3, digests=True, cap=None):
        self.kind, self.page_size, self.digests, self.cap = kind, page_size, digests, cap
        #: By tag, the oldest first: the release's further fields, and each asset's id and contents by name.
        self.releases = {}
        self._numbers = count(1)

    def publish(self, tag, files=(), **fields):
        self.releases[tag] = fields, {}
        for name in files:
            self.upload(tag, name, files[name])

    def upload(self, tag, name, body):
        self.releases[tag][1][name] = next(self._numbers), body

    def __call__(self, request):
        site = f"http://{request.headers['Host']}"
        for tag, (_, assets) in self.releases.items():
            for name, (number, body) in assets.items():
                if request.path in (f"/files/{tag}/{name}", f"/api/v3/repos/acme/tool/releases/assets/{number}"):
                    return Reply(body, content_type="application/octet-stream")
        path = request.target.partition("?")[0]
        if (
            path
            != {"github": "/api/v3/repos/acme/tool", "gitlab": "/api/v4/projects/acme%2Ftool"}[self.kind] + "/releases"
        ):
            return Reply('{"message": "Not Found"}', 404, "application/json")
        number = int(request.query.get("page", 1))
        end = number * self.page_size
        if self.cap and end > self.cap:
            return Reply('{"message": "Only the first results are available."}', 422, "application/json")
        rows = [self._row(tag, site) for tag in list(self.releases)[::-1][end - self.page_size : end]]
        onward = f'<{site}{path}?per_page=100&page={number + 1}>; rel="next"' if end < len(self.releases) else None
        return Reply(json.dumps(rows), content_type="application/json", headers={"Link": onward})

    def _row(self, tag, site):
        fields, files = self.releases[tag]
        if self.kind == "gitlab":
            links = [{"id": it[0], "name": name, "url": f"{site}/files/{tag}/{name}"} for name, it in files.items()]
            assets = {"count": len(links) + 1, "sources": [{"format": "zip", "url": f"{site}/a.zip"}], "links": links}
            return {"tag_name": tag, "released_at": "2026-03-01T12:00:00.123Z", "assets": assets} | fields
        assets = [
            {
                "id": number,
                "name": name,
                "size": len(body),
                "state": "uploaded",
                "created_at": "2026-03-01T12:00:00Z",
                "download_count": next(self._numbers),
                "digest": f"sha256:{sha256(body)}" if self.digests else None,
                "browser_download_url": f"{site}/files/{tag}/{name}",
            }
            for name, (number, body) in files.items()
        ]
        row = {"tag_name": tag, "draft": False, "prerelease": False, "published_at": "2026-03-01T12:00:00Z"}
        return row | {"assets": assets} | fields


def spoil(reply, rng):
    """The reply as it may arrive on a bad day."""
    cut = reply.body[: rng.randrange(len(reply.body) - 1)]
    return rng.choice(
        [
            Reply(status=rng.choice([400, 401, 403, 404, 500, 503])),
            None,
            Reply(cut, content_type=reply.content_type),
            Reply(cut, headers={"Content-Length": None, "Connection": "close"}),
            Reply("<html><title>Maintenance</title><body>Back soon</body></html>"),
            Reply('{"message": "Try again"}', content_type="application/json"),
            xml("<Error><Code>InternalError</Code></Error>"),
            Reply(""),
        ]
    )
