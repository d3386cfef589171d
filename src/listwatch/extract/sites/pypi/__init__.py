"""A Python simple index, and the wheels on it."""
