from engine.models.premium_based import WithLossRatio


class ExpectedLossRatio(WithLossRatio):
    """Premium times a loss ratio, whatever the claims so far."""

    title = "Expected loss ratio"
    updates = 0
