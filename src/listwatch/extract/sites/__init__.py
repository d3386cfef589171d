"""One package for each built-in source type."""
