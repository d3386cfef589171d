"""Comparing what pages list with the index, and writing what differs."""
