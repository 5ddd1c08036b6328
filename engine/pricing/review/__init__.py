"""What joins the parts of a rate review."""
