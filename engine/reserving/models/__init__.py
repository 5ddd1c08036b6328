"""One file for each entry of the Reserving menu."""
