"""How a tree is laid out in arrays. The columns of its nodes are stored in project files, so their order is fixed."""

# The columns of a tree's nodes:
#   LEFT     the left child, or 0 for a leaf. The right child is the node after it.
#   FEATURE  the predictor that the node splits on.
#   CUT      the last bin that goes left, or BY_SET for a category.
#   SET      where the node's entries start in the tree's sets, which hold 1 for a level that goes right.
#            A number has one entry, for its missing values.
#   ROWS     how many training rows reached the node.
#   DEPTH    how many splits lie above it.
#   START    where its rows began in the working list, while the tree was grown.
LEFT, FEATURE, CUT, SET, ROWS, DEPTH, START = range(7)
NODE_COLUMNS = 7
BY_SET = -1

# The columns of a tree's statistics: a node's weight, its actual total, and the deviance that its split removes.
WEIGHT, ACTUAL, GAIN = range(3)

# The bin of a number that is missing.
MISSING_BIN = 0
# Stands in for the variance power where the deviance is the binomial's.
BINARY = -1.0
