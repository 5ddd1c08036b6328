"""Triangles laid out as grids: finding them on a sheet, and reading their figures."""
