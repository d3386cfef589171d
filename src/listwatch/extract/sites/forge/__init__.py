"""Releases and their assets on GitHub, Gitea, Forgejo and GitLab."""

from listwatch.extract.sites.forge.extractor import ForgeExtractor

__all__ = ["ForgeExtractor"]
