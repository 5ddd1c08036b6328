"""The tables and charts of a rate review."""
