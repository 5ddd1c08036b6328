"""How a curve of cross-validated deviance is shown, whatever was varied along it."""

from engine.core.arrays import Array
from engine.core.results import Column, Guide, Mark, column
from engine.pricing.learners.selection import Curve

CV_TITLE = "Mean held-out deviance"
CV_MARK = Mark(kind="points", y="mean", below="se", above="se")


def curve_columns(curve: Curve) -> list[Column]:
    """The mean and its standard error, under the keys that CV_MARK draws."""
    return [column("mean", CV_TITLE, "number", curve.mean), column("se", "Standard error", "number", curve.error)]


def curve_guides(curve: Curve, x: Array) -> list[Guide]:
    """Lines at the minimum and at the one-standard-error choice, with the candidates placed at `x`."""
    return [Guide(label="Minimum", x=x[curve.minimum]), Guide(label="One SE", x=x[curve.one_se])]
