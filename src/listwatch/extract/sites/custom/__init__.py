"""The `custom` type: any listing in HTML, JSON, XML or lines of text, described by selectors in its source file."""
