"""What the sites show on each day: those of format 1, and registries, a bucket and a forge that raise alerts.

Days 1 to 4 are in the index; day 5 is the present, and day 6 the future.
"""

import json
from dataclasses import replace
from urllib.parse import urlsplit

from tests.compatibility.format1 import history as format1
from tests.support.downloads.imitations import Forge, Store, sums
from tests.support.incidents import npm, wheel
from tests.support.package_site import PackageSite
from tests.support.server import Reply
from tests.support.simple_index import JSON_TYPE

_HOOK = {"scripts": {"postinstall": "node setup.js"}, "files": {"setup.js": 900}}
_OLD = {"published": "2025-01-10T09:00:00Z"}


def sites_on(day):
    hosts = {"packages": _registries(day), "bucket": _bucket(day), "forge": _forge(day)}
    earlier = format1.sites_on(day)

    def answer(request):
        host = urlsplit(request.target).hostname.removesuffix(".example.org")
        return hosts.get(host, earlier)(request)

    return answer


def releases(day):
    def node(name, version, **keys):
        return npm(name, version, record=_OLD, **keys)

    found = [node("reed", "2.0.0", dependencies={}), node("rush", "1.0.0", dependencies={})]
    found += [node(name, "1.4.0") for name in ("coral", "dune", "foam", "kelp")]
    found += [node("shoal", "1.3.0"), node("shoal", "1.4.0") if day < 3 else node("shoal", "1.3.1")]
    found += [wheel("jetty", "1.4.0"), wheel("pier", "1.4.0", yanked=day >= 3 and "broken"), wheel("reed", "2.0.0")]
    if day >= 2:
        found += [node("coral", "1.4.1", **_HOOK), node("dune", "1.4.1", files={"lib/fast.node": 5_000})]
        found += [wheel("jetty", "1.4.1", {"jetty.pth": 60}, **_OLD)]
    if day >= 3:
        found += [node("foam", "1.4.1", dependencies={"reed": "^2.0.0", "rush": "^1"}), node("kelp", "1.4.1", **_HOOK)]
    if day == 6:
        found += [node("coral", "1.4.2", scripts={"postinstall": "node other.js"}, files={"other.js": 900})]
        found += [node("dune", "1.4.2", files={"lib/fast.node": 5_000})]
    return found


def package_site(day):
    site = PackageSite(releases(day))
    site.server_close()
    site.url = "http://packages.example.org"
    return site


def _registries(day):
    site = package_site(day)

    def answer(request):
        # So that the release after it waits to be judged.
        if request.path.endswith("/kelp-1.4.0.tgz") and day < 5:
            return Reply(status=403)
        body = site.answer(request.path, "")
        if body is None:
            return Reply(status=404)
        if isinstance(body, bytes):
            return Reply(body, content_type="application/octet-stream")
        return Reply(json.dumps(body), content_type=JSON_TYPE if "/simple/" in request.path else "application/json")

    return answer


def _bucket(day):
    files = {"tool-1.0.tar.gz": b"first" if day < 3 else b"replaced", "notes.txt": b"notes"}
    if day == 6:
        files["tool-1.1.tar.gz"] = b"second"
    return Store(files | {"SHA256SUMS": sums(files)}, page_size=100)


def _forge(day):
    forge = Forge(page_size=100)
    forge.publish("v1.0", {"tool.zip": b"one"})
    if day >= 2:
        forge.publish("v1.1", {"tool.zip": b"two" if day < 3 else b"replaced"})
    if day == 6:
        forge.publish("v1.2", {"tool.zip": b"three"})
    return lambda request: forge(replace(request, target=request.target.removeprefix("http://forge.example.org")))
