"""Results as workbooks, JSON and text."""
