"""Reading, modelling and exporting. Nothing here knows about Qt."""

VERSION = "0.1.0"
# Simulated data sets, which stand in place of a file's path.
SAMPLES = ("Sample motor portfolio", "Sample paid triangle", "Sample reported triangle", "Sample reserving book")
