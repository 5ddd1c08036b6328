"""Forms that edit a recipe."""
