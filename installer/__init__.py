"""The frozen build, its packages and their checks."""
