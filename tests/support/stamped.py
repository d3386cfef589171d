"""A tree on a disk whose directories have times, as nginx shows them: a directory's moves when its rows do."""

from datetime import timedelta

from tests.support.autoindex import MODIFIED, render
from tests.support.server import Reply


class StampedTree:
    """An answer for `Server`. `files` maps paths to sizes, and directories exist as long as they hold a file."""

    def __init__(self, files):
        self.now = MODIFIED
        #: By directory, without slashes at its ends: the size and time of each file, and None for each subdirectory.
        self.rows, self.times = {"": {}}, {}
        #: The directories that were asked for.
        self.asked = []
        for path, size in files.items():
            self.put(path, size, minutes=0)

    def put(self, path, size, *, minutes=1):
        """Make or replace a file, so many minutes after the last change. With None for a size, make a directory."""
        self.now += timedelta(minutes=minutes)
        parent, _, name = path.rpartition("/")
        if parent not in self.rows:
            self.put(parent, None, minutes=0)
        if size is None:
            self.rows[path], self.times[path] = {}, self.now
        self.rows[parent][name] = None if size is None else (size, self.now)
        self.times[parent] = self.now

    def remove(self, path, *, minutes=1):
        self.now += timedelta(minutes=minutes)
        parent, _, name = path.rpartition("/")
        for below in list(self.rows.get(path, ())):
            self.remove(f"{path}/{below}", minutes=0)
        del self.rows[parent][name]
        self.rows.pop(path, None)
        self.times[parent] = self.now

    def shown_time(self, directory):
        return self.times[directory]

    def __call__(self, request):
        directory = request.path.strip("/")
        if directory not in self.rows:
            return Reply(status=404)
        self.asked.append(directory)
        # A copy, since the test may change the tree while this thread answers.
        rows = self.rows[directory].copy().items()
        shown = {name: row or ({}, self.shown_time(f"{directory}/{name}".lstrip("/"))) for name, row in rows}
        return Reply(render(request.path, shown))

    def take_asked(self):
        asked, self.asked = sorted(self.asked), []
        return asked
