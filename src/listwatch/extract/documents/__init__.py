"""Reading a page as HTML, JSON or text, the same way for every source type."""
