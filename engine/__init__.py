"""Reading, modelling and exporting. Nothing here knows about Qt."""

from pathlib import Path

VERSION = "0.2.0"
RESOURCES = Path(__file__).parents[1] / "resources"
# Simulated data sets, which stand in place of a file's path.
SAMPLES = ("Sample motor portfolio", "Sample paid triangle", "Sample reported triangle", "Sample reserving book")
