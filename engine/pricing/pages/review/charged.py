"""The book re-rated by the current tariff, against the premium that it is charged."""

import numpy as np

from engine.core.arrays import Array, ratio
from engine.core.errors import InputError, counted, listing
from engine.core.results import Check, Column, Findings, Note, Page, Table, column, info, metric, warning
from engine.data.dataset import Dataset
from engine.data.predictors import MISSING, Predictor
from engine.prepare.attaching import attached
from engine.pricing.glm.terms import Predictors, as_levels
from engine.pricing.review.passed_premium import covers_of
from engine.pricing.review.renewal_terms import annual_premium
from engine.pricing.review.renewals import renewal_book
from engine.pricing.review.rerating import tariff_columns
from engine.pricing.tariff.rating_tariff import RatingTariff
from engine.reading.names import is_id

TAB = "Tariff"
PAGE = "Current against charged"
MOST_POLICIES = 50
# Premiums this close differ by no more than their rounding.
TOLERANCE = 0.005
# The share of policies that may differ before the tariff is in doubt.
FEW = 0.01


def charged_findings(current: RatingTariff, book: Dataset, policies: Dataset, current_premium: str | None) -> Findings:
    """Where the two differ: by level of each table, and the policies that differ most."""
    try:
        predictors = tariff_columns(current, book)
        covers = covers_of(policies)
        # Made ready for rating, a book has only ones and zeros where its covers' premiums were.
        as_filed = renewal_book(policies) if covers.covers and book is not policies else book
        paid = annual_premium(as_filed, current_premium, covers, in_force=attached(policies, "renewals") is None)
    except InputError as error:
        return Findings(notes=[warning(f"The current tariff is not checked against the premiums. {error}")])
    rates = current.rates(predictors, len(book.frame))
    # A tariff may or may not price the covers that are not under review.
    charged = min(paid.reviewed, paid.whole, key=lambda premium: float(np.nansum(abs(premium - rates))))
    notes = _unlisted(current, predictors)
    compared = (rates > 0) & (charged > 0)
    if not compared.any():
        return Findings(notes=notes)
    rates = np.where(compared, rates, 0)
    charged = np.where(compared, charged, 0)
    gaps = np.nan_to_num(ratio(charged, rates) - 1)
    differs = np.abs(gaps) > TOLERANCE

    tables = [_by_level(current, predictors, rates, charged, differs)]
    if differs.any():
        rows = np.flatnonzero(differs)
        furthest = rows[np.argsort(-np.abs(gaps[rows]), kind="stable")[:MOST_POLICIES]]
        columns = [
            *policy_columns(book, furthest),
            column("rerated", "Re-rated", "money", rates[furthest]),
            column("charged", "Charged", "money", charged[furthest]),
            column("gap", "Difference", "percent", gaps[furthest]),
        ]
        tables.append(Table(key="charged_furthest", title="The policies that differ most", columns=columns))
    share = differs.sum() / compared.sum()
    checks = []
    if share > FEW:
        checks.append(
            Check(
                id="current_differs",
                title=f"{share:.0%} of policies are not charged the current tariff",
                evidence=f"Their premiums total {charged[differs].sum() / rates[differs].sum() - 1:+.1%} against it. "
                "Discounts, caps or a rate change may be missing from its tables.",
                tab=TAB,
                page=PAGE,
            )
        )
    return Findings(
        metrics=[metric("charged_as_rated", "Policies charged the current tariff", "percent", 1 - share)],
        pages=[Page(tab=TAB, name=PAGE, tables=tables)],
        notes=notes,
        checks=checks,
    )


def policy_columns(book: Dataset, rows: Array) -> list[Column]:
    """What some policies are found by: their row of the file, and their number if they have one."""
    columns = [column("row", "Row", "count", book.file_rows[rows])]
    name = next((name for name in book.names if is_id(name)), None)
    if name:
        columns.append(column("policy", name, "text", book.stored(name).iloc[rows].astype("str").tolist()))
    return columns


def _unlisted(current: RatingTariff, predictors: Predictors) -> list[Note]:
    """The levels that the book has and the tariff lacks, or else those that only the tariff has."""
    notes = {}
    for axis in current.axes:
        predictor = predictors[axis.name]
        rows = predictor.totals()
        lacking = np.flatnonzero((axis.positions_by_code(predictor) < 0) & (rows > 0))
        if len(lacking):
            levels = listing(np.array(as_levels(predictor).levels)[lacking])
            left_out = counted(int(rows[lacking].sum()), "row")
            notes[axis.name] = warning(
                f"The current tariff has no {axis.name} {levels}, so it cannot re-rate {left_out}."
            )
        elif predictor.values is None:
            idle = [level for level, count in zip(predictor.levels, rows, strict=True) if not count]
            if idle := [level for level in idle if level != MISSING]:
                notes[axis.name] = info(f"No policy to be priced has the current tariff's {axis.name} {listing(idle)}.")
    return list(notes.values())


def _by_level(current: RatingTariff, predictors: Predictors, rates: Array, charged: Array, differs: Array) -> Table:
    """The whole book, and then each level of each factor."""
    groupings = [Predictor("All", np.zeros(len(rates), np.uint8), ("",))]
    for axis in {axis.name: axis for axis in reversed(current.axes)}.values():
        # A row that the table lacks has no premium here, and so adds to no level.
        groupings.insert(1, Predictor(axis.name, np.maximum(axis.positions(predictors), 0), tuple(axis.levels)))

    def totals(amounts: Array) -> Array:
        return np.concatenate([grouping.totals(amounts) for grouping in groupings])

    policies = totals(rates > 0)
    columns = [
        column("factor", "Factor", "text", [grouping.name for grouping in groupings for _ in grouping.levels]),
        column("cell", "Level", "text", [level for grouping in groupings for level in grouping.levels]),
        column("policies", "Policies", "count", policies),
        column("rerated", "Re-rated", "money", totals(rates)),
        column("charged", "Charged", "money", totals(charged)),
        column("gap", "Difference", "percent", ratio(totals(charged), totals(rates)) - 1),
        column("differing", "Policies that differ", "percent", ratio(totals(differs), policies)),
    ]
    return Table(
        key="charged_by_level", title="The current tariff against the premium charged, for a year", columns=columns
    )
