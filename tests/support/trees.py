"""Random trees for `tests.support.autoindex`, and random changes to them."""

import random
from datetime import timedelta

from tests.support.autoindex import MODIFIED

NAMES = ("a", "b.txt", "c d", "é.bin", "50%", "x&y", "re:lease", "q?#", "Upper", "upper")


def random_tree(rng, depth=3):
    # The file keeps any two directories from looking alike, which would pass for a symlink loop.
    tree = {f"id{rng.getrandbits(32)}": 1}
    for name in rng.sample(NAMES, rng.randint(3, 6)):
        tree[name] = random_tree(rng, depth - 1) if depth and rng.random() < 0.45 else rng.randrange(10**6)
    return tree


def directories(tree):
    return [tree, *(below for item in tree.values() if isinstance(item, dict) for below in directories(item))]


def change_tree(tree, rng, edits=8):
    """Add, resize, delete and move things, turn files into directories and back, and sometimes empty a directory."""
    for _ in range(edits):
        directory, name, action = rng.choice(directories(tree)), rng.choice(NAMES), rng.random()
        if action < 0.35:
            directory[name] = rng.randrange(10**6)
        elif action < 0.55:
            directory[name] = random_tree(rng, 1)
        elif action < 0.8:
            directory.pop(name, None)
        elif action < 0.95 and name in directory:
            moved = directory.pop(name)
            rng.choice(directories(tree))[rng.choice(NAMES)] = moved
        elif action >= 0.95:
            directory.clear()


def contents(tree, prefix=""):
    """The size of everything in the tree, by kind and path; None for a directory."""
    found = {}
    for name, item in tree.items():
        if isinstance(item, dict):
            found |= {("dir", prefix + name): None} | contents(item, f"{prefix}{name}/")
        else:
            found["file", prefix + name] = item
    return found


class Stamps:
    """Shows a tree with times on its directories: true ones, or lies of one of three kinds, directory by directory."""

    def __init__(self, tree, seed):
        self.tree, self.seed, self.clock = tree, seed, 0
        #: By path: the directory's rows, and the clock when they were first seen so.
        self._changed = {}

    def shown(self, directory=None, path="/"):
        """The tree as `autoindex` takes it."""
        directory = self.tree if directory is None else directory
        return {
            name: (self.shown(item, f"{path}{name}/"), self._time(item, f"{path}{name}/"))
            if isinstance(item, dict)
            else item
            for name, item in list(directory.items())
        }

    def _time(self, directory, path):
        rows = {name: isinstance(item, dict) or item for name, item in directory.items()}
        if self._changed.get(path, (None,))[0] != rows:
            self._changed[path] = rows, self.clock
        true = self._changed[path][1]
        erratic = random.Random(f"{self.seed} {path} {self.clock}").randrange(3)
        minutes = random.Random(f"{self.seed} {path}").choice([true, true, true, 0, self.clock, erratic])
        return MODIFIED + timedelta(minutes=minutes)
