"""The menu entry for the Bornhuetter-Ferguson method."""

from engine.reserving.methods.loss_ratios import BORNHUETTER_FERGUSON_UPDATES
from engine.reserving.premium_model import WithLossRatio


class BornhuetterFerguson(WithLossRatio):
    """The claims so far, plus the expected losses that the pattern says are still to come.

    Use it for young or volatile origins, where the chain ladder would magnify a few claims.

    A priori shows each origin's loss ratio and expected ultimate.
    """

    title = "Bornhuetter-Ferguson"
    updates = BORNHUETTER_FERGUSON_UPDATES
