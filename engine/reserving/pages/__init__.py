"""The tables and charts of reserving methods."""
