"""The arithmetic of reserving: arrays in, named results out."""
