"""Territory and vehicles: from the experience of many codes to a few zones or groups."""
