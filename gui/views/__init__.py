"""Views of data and results."""
