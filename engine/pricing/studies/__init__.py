"""Menu entries that study a table or other runs."""
