"""The `custom` type: any HTML or JSON listing, described by selectors in its source file."""
