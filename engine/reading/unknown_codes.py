"""These live in `engine.data.unknown_codes`."""

from engine.data.unknown_codes import as_answered, question

__all__ = ["as_answered", "question"]
