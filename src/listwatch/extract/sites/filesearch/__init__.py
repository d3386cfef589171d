"""The result pages of LeakIX's file search."""
