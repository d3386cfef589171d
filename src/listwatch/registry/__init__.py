"""Asking a registry for a package or an artefact: which address, whose credentials, and the cache."""
