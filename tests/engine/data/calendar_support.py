"""Simulated claims, and shortcuts from a table to its triangles."""

import numpy as np
import pandas as pd

from engine.core.progress import Progress
from engine.data.book import build_book
from engine.data.triangle_roles import guess_triangle_roles
from engine.opening import read_data
from tests.support import recipe_for


def simulated_claims(random, first_year, valuation, count=60):
    """Payments up to the valuation, three to a claim. Each line and year has one in January and in the last month."""
    parts = []
    for line, delay in (("Motor", 120), ("Liability", 250)):
        years = np.repeat(np.arange(first_year, valuation.year + 1), count)
        is_first = np.arange(len(years)) % count == 0
        days = np.where(is_first, 2, random.integers(0, 365, len(years)))
        losses = pd.to_datetime(years.astype(str)) + pd.to_timedelta(days, "D")
        delays = random.exponential(delay, (3, len(years))).cumsum(axis=0).astype(int)
        delays[0, is_first] = 5
        for waited in delays:
            dates = losses + pd.to_timedelta(waited, "D")
            ids = [f"{line[0]}{number}" for number in range(len(years))]
            paid = random.integers(100, 2000, len(years)).astype(float)
            parts.append(pd.DataFrame({"ClaimId": ids, "Line": line, "LossDate": losses, "Date": dates, "Paid": paid}))
        parts.append(parts[-1].iloc[[-count]].assign(Date=valuation - pd.Timedelta(days=3)))
    claims = pd.concat(parts, ignore_index=True)
    return claims[claims.Date <= valuation]


def book_of(content, roles=None, steps=None, **data):
    """The roles are guessed unless given."""
    recipe = recipe_for("mack", content, roles, data, steps=steps)
    dataset = read_data(recipe, Progress())
    return build_book(dataset, recipe.data, recipe.roles if roles else guess_triangle_roles(dataset))


def triangle_of(*arguments, **more):
    (triangle,) = book_of(*arguments, **more).triangles.values()
    return triangle


def chain_ladder_reserve(triangle):
    earlier, later = triangle.cumulative[:, :-1], triangle.cumulative[:, 1:]
    paired = ~np.isnan(earlier + later)
    factors = np.where(paired, later, 0).sum(axis=0) / np.where(paired, earlier, 0).sum(axis=0)
    to_ultimate = np.append(np.cumprod(factors[::-1])[::-1], 1)
    return (triangle.latest * (to_ultimate[triangle.latest_age] - 1)).sum()
