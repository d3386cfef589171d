"""What the terminal shows: records, tables and progress."""
