"""Doxygen's HTML reference pages: one entry for each symbol."""
