"""The tags of a repository in an OCI or Docker image registry."""
