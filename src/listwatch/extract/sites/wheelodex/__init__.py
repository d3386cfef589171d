"""Wheelodex, which shows the metadata and files of Python wheels."""
