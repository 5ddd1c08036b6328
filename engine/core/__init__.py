"""What everything else stands on: recipes, results, errors, progress, and what a model is."""
