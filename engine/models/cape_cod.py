from engine.models.premium_based import PremiumBased


class CapeCod(PremiumBased):
    """Bornhuetter-Ferguson with the loss ratio taken from the triangle itself."""

    title = "Cape Cod"
    updates = 1
