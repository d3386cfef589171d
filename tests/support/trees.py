"""Random trees for `tests.support.autoindex`, and random changes to them."""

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
