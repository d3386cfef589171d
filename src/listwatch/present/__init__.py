"""Wording and tables that the terminal, the pages and the messages share."""
