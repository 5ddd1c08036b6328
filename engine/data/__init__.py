"""Files to tables, portfolios and triangles."""
