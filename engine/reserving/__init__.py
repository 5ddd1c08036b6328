"""Development of claims triangles."""
