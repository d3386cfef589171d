"""Ordinary pages that link to downloads, and single files."""
