"""What joins the data, the options and the arithmetic of a rate indication."""
