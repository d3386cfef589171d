"""A simple index that lists its projects, as the public one does."""

import json
from collections import Counter

from tests.support.server import Reply
from tests.support.simple_index import JSON_TYPE, SimpleIndex, build_wheel


class WholeIndex(SimpleIndex):
    """In the JSON form each project has a serial. The list and the pages may be made to disagree."""

    def __init__(self, form="json"):
        super().__init__(form)
        self.serials = Counter()
        #: Projects that the list leaves out, and names that it has although they have no page.
        self.hidden, self.phantoms = set(), set()
        #: By project, an earlier answer, as a cache would go on giving it.
        self.cached = {}

    def upload(self, project, version="1.0", files=None, **details):
        self.add(*build_wheel(project, version, files, **details))
        self.serials[project] = self.serials.total() + 1

    def delete(self, project):
        self.files = {name: file for name, file in self.files.items() if file.project != project}
        del self.serials[project]

    def __call__(self, request):
        if request.path == "/simple/":
            return self._root(JSON_TYPE in request.headers.get("Accept", "") and self.form == "json")
        project = request.path.removeprefix("/simple/").strip("/")
        if project in self.cached:
            return self.cached[project]
        reply = super().__call__(request)
        if reply.content_type == JSON_TYPE:
            page = json.loads(reply.body)
            page["meta"]["_last-serial"] = self.serials[project]
            reply.body = json.dumps(page)
        return reply

    def _root(self, as_json):
        names = sorted((self.serials.keys() - self.hidden) | self.phantoms)
        if as_json:
            projects = [{"name": name.upper().replace("-", "_"), "_last-serial": self.serials[name]} for name in names]
            return Reply(json.dumps({"meta": {"api-version": "1.1"}, "projects": projects}), content_type=JSON_TYPE)
        rows = "".join(f'<a href="/simple/{name}/">{name.title()}</a>\n' for name in names)
        return Reply(f"<!DOCTYPE html><html><head><title>Simple index</title></head><body>{rows}</body></html>")
