"""Trees and kernel machines that honour exposure and categories."""
