"""The menu entry for the Cape Cod method."""

from engine.reserving.methods.loss_ratios import BORNHUETTER_FERGUSON_UPDATES
from engine.reserving.premium_model import PremiumBased


class CapeCod(PremiumBased):
    """Bornhuetter-Ferguson with the loss ratio taken from the triangle itself.

    Use it with no trusted loss ratio. Give it the rate changes and a trend, and a decay to favour nearby years.

    A priori shows the loss ratio that the triangle implies, and each origin's expected losses.
    """

    title = "Cape Cod"
    updates = BORNHUETTER_FERGUSON_UPDATES
