"""Checks on what a project file holds. Its types are checked as it is parsed, and its sense here."""
