"""Models of a portfolio of policies, and the studies of them."""
