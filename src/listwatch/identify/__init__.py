"""Which release a file came from, and whether an install is what was published."""
