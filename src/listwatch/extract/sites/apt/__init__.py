"""apt repositories, read by their Release, Packages and Contents files."""
