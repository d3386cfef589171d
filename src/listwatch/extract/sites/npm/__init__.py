"""An npm registry: the metadata of packages, and the files in their tarballs."""
