"""The menu entry for the expected loss ratio method."""

from engine.reserving.methods.loss_ratios import EXPECTED_LOSS_RATIO_UPDATES
from engine.reserving.premium_model import WithLossRatio


class ExpectedLossRatio(WithLossRatio):
    """Premium times a loss ratio, whatever the claims so far.

    Use it for new business or the youngest origins, whose claims say almost nothing yet.

    A priori shows each origin's premium and loss ratio. A negative reserve means that claims have already passed it.
    """

    title = "Expected loss ratio"
    updates = EXPECTED_LOSS_RATIO_UPDATES
