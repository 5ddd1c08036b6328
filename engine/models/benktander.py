from engine.models.premium_based import WithLossRatio


class Benktander(WithLossRatio):
    """Bornhuetter-Ferguson applied twice, which gives the claims so far more weight."""

    title = "Benktander"
    updates = 2
