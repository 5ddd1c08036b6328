"""The arithmetic of a rate indication."""
