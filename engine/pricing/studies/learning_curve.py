"""The Learning curve menu entry."""

import numpy as np

from engine.core.results import Findings
from engine.pricing.learners.fold_errors import FoldError
from engine.pricing.model import PortfolioModel, Task
from engine.pricing.pages.refits import learning_curve
from engine.pricing.refitting import CrossValidating, fold_error
from engine.pricing.study import Inquiry

SHARES = (0.1, 0.2, 0.4, 0.7, 1.0)
# A share is passed over if it leaves any fold fewer rows with claims than this.
LEAST_CLAIMS = 10


class LearningCurve(CrossValidating):
    """Error against the amount of training data. If the held-out curve is still falling, more data would help.

    Use it to decide between more data and a different model.

    A wide gap between the two curves is overfitting. Two level curves that meet mean that the model is too simple.
    """

    title = "Learning curve"

    def examine(self, inquiry: Inquiry, model: PortfolioModel, task: Task) -> Findings:
        """Fit growing shares of the policies in every fold."""
        held = self.held_rows(task)
        groups = task.groups()
        draws = np.random.default_rng(inquiry.recipe.seed).random(groups.max() + 1)[groups]
        shares = []
        for share in SHARES:
            claims = min(np.count_nonzero(task.portfolio.response[(draws < share) & ~rows]) for rows in held)
            if share == 1 or claims >= LEAST_CLAIMS:
                shares.append(share)

        def trial_error(trial: int) -> FoldError:
            size, fold = divmod(trial, len(held))
            return fold_error(model, task, ~held[fold] & (draws < shares[size]), held[fold])

        errors = inquiry.progress.share(trial_error, range(len(shares) * len(held)), "Trial")
        by_share = [errors[start : start + len(held)] for start in range(0, len(errors), len(held))]
        return learning_curve([FoldError.average(folds) for folds in by_share])
