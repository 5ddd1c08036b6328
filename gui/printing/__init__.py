"""The report as a PDF. Qt draws it, so it lies outside the engine, but it needs no window."""
