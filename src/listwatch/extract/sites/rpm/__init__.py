"""RPM repositories, read by their repomd.xml, primary and filelists."""
