"""The directory indexes of web servers."""
