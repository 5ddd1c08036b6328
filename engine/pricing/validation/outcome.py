"""What any run gives."""

from engine.core.arrays import StoredArray
from engine.core.results import Block, Findings
from engine.pricing.validation.fitted import FittedModel


class Outcome(Block):
    findings: Findings
    fitted: FittedModel | None = None
    # The expected response of each row of the data set; NaN where it is unpriced.
    predictions: StoredArray | None = None
