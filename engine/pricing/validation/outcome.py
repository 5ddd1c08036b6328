"""What any run gives."""

from engine.core.arrays import StoredArray
from engine.core.results import Findings
from engine.core.stored import Stored
from engine.pricing.validation.fitted import FittedModel


class Outcome(Stored):
    findings: Findings
    fitted: FittedModel | None = None
    # The expected response of each row of the data set; NaN where it is unpriced.
    predictions: StoredArray | None = None
