from engine.models.premium_based import WithLossRatio


class BornhuetterFerguson(WithLossRatio):
    """The claims so far, plus the expected losses that the pattern says are still to come."""

    title = "Bornhuetter-Ferguson"
    updates = 1
