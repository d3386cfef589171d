"""Plain data, and the pure rules that compare it."""
