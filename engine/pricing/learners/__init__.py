"""The arithmetic of trees, kernel machines and networks, which honour exposure and categories."""
