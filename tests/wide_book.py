import numpy as np
import pandas as pd

ROLES = {"response": "claims", "exposure": "exposure"}


def wide_book(rows, predictors, frequency=0.2):
    """Categories and numbers by turns, of which only x0 and x1 matter."""
    random = np.random.default_rng(1)
    columns = {}
    for at in range(predictors):
        columns[f"x{at}"] = random.normal(size=rows).round(2) if at % 2 else random.choice(list("abcd"), rows)
    exposure = random.uniform(0.2, 1, rows)
    rate = frequency * np.exp(0.4 * columns["x1"] + 0.3 * (columns["x0"] == "a"))
    return pd.DataFrame(columns | {"exposure": exposure, "claims": random.poisson(exposure * rate)})
