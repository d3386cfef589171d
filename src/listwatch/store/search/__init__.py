"""Answering a query from the entries or from the log."""
