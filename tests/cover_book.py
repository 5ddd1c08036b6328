"""A small book whose premium is stated by cover. Assistance has a premium, and no claims in the file."""

import numpy as np
import pandas as pd

from engine.core.recipe import Data, Recipe
from tests.support import write


def cover_book(size=2_500, other_cost=100.0):
    """Policies of two years and their claims. The Theft premium follows a risk that no column shows."""
    random = np.random.default_rng(7)
    policies = pd.DataFrame({"PolicyNo": np.tile(np.arange(size), 2), "Year": np.repeat([2023, 2024], size)})
    policies["Area"] = np.tile(random.choice(["North", "South"], size), 2)
    hidden = np.tile(random.lognormal(0, 0.6, size), 2)
    policies["PremLiability"] = np.where(policies.Area == "North", 330.0, 220.0)
    policies["PremTheft"] = np.where(policies.PolicyNo % 3 == 0, 0, (90 * hidden).round(2))
    policies["PremAssistance"] = 60.0 + policies.PolicyNo % 5
    policies["PremLegal"] = 30.0
    policies["PremTotal"] = policies.filter(like="Prem").sum(axis=1)
    frequencies = {
        "Liability": policies.PremLiability / 1_500,
        "Theft": np.where(policies.PremTheft > 0, policies.PremTheft / 750, 0.008),
        "Other": np.full(len(policies), 0.01),
    }
    parts = []
    for peril, mean in zip(frequencies, (1_000, 500, other_cost), strict=True):
        rows = policies.loc[policies.index.repeat(random.poisson(frequencies[peril])), ["PolicyNo", "Year"]]
        parts.append(rows.assign(Peril=peril, Incurred=random.gamma(4, mean / 4, len(rows)).round(2)))
    return policies, pd.concat(parts, ignore_index=True)


def cover_recipe(policies, claims, **options):
    """With the files written to the working folder."""
    options = {"claims": str(write(claims, "claims.csv")), "effective": "2025-01-01", "expenses": 0.25} | options
    return Recipe(model="rate_review", data=Data(path=str(write(policies, "policies.csv"))), options=options)
