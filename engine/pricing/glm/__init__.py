"""Generalised linear models on level codes."""
