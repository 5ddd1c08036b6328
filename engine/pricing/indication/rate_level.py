"""The rate level seen in the premiums charged, for a book with no record of its rate changes.

A hedonic price index by the time-dummy method (Triplett 2004, OECD Handbook on Hedonic Indexes, chapter 3):

    ln(annual premium) = an effect of the period written + an effect of each rating factor

by least squares. The factors take up the changes in mix, and exp(the period's effect) is its rate level.
"""

from collections.abc import Sequence

import numpy as np

from engine.core.arrays import Array

TOLERANCE = 1e-8


def rate_levels(annual_premium: Array, period: Array, periods: int, factors: Sequence[Array]) -> Array:
    """Each period's level against the last one's. `period` and `factors` are codes from 0, with one for each row.

    A period with no rows lies between its neighbours.
    """
    from scipy.sparse import csr_array
    from scipy.sparse.linalg import lsqr

    rows = len(annual_premium)
    widths = [periods, *(int(codes.max()) + 1 for codes in factors)]
    offsets = np.cumsum([0, *widths])
    columns = (np.column_stack([period, *factors]) + offsets[:-1]).ravel()
    counts = np.bincount(columns, minlength=offsets[-1])
    # Columns of equal length converge in far fewer steps.
    scale = 1 / np.sqrt(np.maximum(counts, 1))
    design = csr_array((scale[columns], columns, np.arange(rows + 1) * len(widths)), shape=(rows, offsets[-1]))
    log_premium = np.log(annual_premium)
    effects = lsqr(design, log_premium - log_premium.mean(), atol=TOLERANCE, btol=TOLERANCE)[0] * scale
    seen = np.flatnonzero(counts[:periods])
    log_levels = np.interp(np.arange(periods), seen, effects[seen])
    return np.asarray(np.exp(log_levels - log_levels[-1]))
