"""What the types that read package repositories share."""
