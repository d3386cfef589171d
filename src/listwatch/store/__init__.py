"""The index. All SQL lives here."""
