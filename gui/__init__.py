"""The window. It edits recipes and shows results; all arithmetic is the engine's."""
