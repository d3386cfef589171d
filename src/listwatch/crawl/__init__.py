"""The frontier, the workers and the writer."""
