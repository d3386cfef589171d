"""Where files came from, and how two sets of them differ."""
