"""The exhibits of a rate indication. Each formula repeats a line of its arithmetic."""
