"""The saved .lossworks file."""
