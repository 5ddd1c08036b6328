"""Recorded steps that prepare a table. They are replayed when scoring, and on next quarter's file."""
