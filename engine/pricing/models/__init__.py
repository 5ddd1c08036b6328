"""One file for each entry of the Models menu."""
