"""The menu entry for Benktander's method."""

from engine.reserving.methods.loss_ratios import BENKTANDER_UPDATES
from engine.reserving.premium_model import WithLossRatio


class Benktander(WithLossRatio):
    """Bornhuetter-Ferguson applied twice, which gives the claims so far more weight.

    Use it for origins that are partly developed: it lies between Bornhuetter-Ferguson and the chain ladder.

    A priori shows each origin's loss ratio and expected ultimate.
    """

    title = "Benktander"
    updates = BENKTANDER_UPDATES
