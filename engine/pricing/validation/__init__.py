"""The splits, metrics and diagnostics that judge every portfolio model alike."""
