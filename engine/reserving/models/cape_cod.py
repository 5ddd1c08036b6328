"""The menu entry for the Cape Cod method."""

from engine.reserving.methods.loss_ratios import BORNHUETTER_FERGUSON_UPDATES
from engine.reserving.premium_model import PremiumBased


class CapeCod(PremiumBased):
    """Bornhuetter-Ferguson with the loss ratio taken from the triangle itself.

    Use it when there is no trusted loss ratio. Premium should be at one rate level.

    Expected shows the loss ratio that the triangle implies, and each origin's expected losses.
    """

    title = "Cape Cod"
    updates = BORNHUETTER_FERGUSON_UPDATES
