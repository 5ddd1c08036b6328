"""The methods with a pattern of their own, as further columns of the ultimates sheet.

Each is run to the last age. It then takes the line's tail, and is cut to the losses that have occurred:

    ultimate = its amount at the last age * the tail of that measure * the share of the period that has occurred
"""

from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from engine.core.errors import InputError
from engine.core.progress import Progress
from engine.data.building.basis import on_basis
from engine.data.triangle import Triangle
from engine.reserving.close.booking import Candidate
from engine.reserving.methods.loss_ratios import Maturity
from engine.reserving.model import ReservingModel
from engine.reserving.models.berquist_sherman import BerquistSherman
from engine.reserving.models.case_outstanding import CaseOutstanding
from engine.reserving.models.clark import Clark
from engine.reserving.models.de_vylder import DeVylder
from engine.reserving.models.frequency_severity import FrequencySeverity
from engine.reserving.models.log_normal import LogNormal
from engine.reserving.models.munich import Munich
from engine.reserving.models.reserving_glm import ReservingGlm
from engine.reserving.models.separation import Separation


@dataclass(frozen=True)
class OtherMethod:
    """A menu entry, as it is set for a column."""

    title: str
    model: type[ReservingModel]
    # The measure that it projects. None is the main triangle, whatever that holds.
    basis: str | None = None
    options: dict[str, Any] = field(default_factory=dict)


# Its counts and severity have development sheets of their own in a close.
FREQUENCY_SEVERITY = "frequency_severity"
OTHER_METHODS = {
    "munich_paid": OtherMethod("Munich paid", Munich, "paid"),
    "munich_reported": OtherMethod("Munich reported", Munich, "reported"),
    "berquist_sherman_paid": OtherMethod("Berquist-Sherman paid", BerquistSherman, "paid"),
    "berquist_sherman_reported": OtherMethod(
        "Berquist-Sherman reported", BerquistSherman, "reported", {"adjust": "case_reserves"}
    ),
    FREQUENCY_SEVERITY: OtherMethod("Frequency-severity", FrequencySeverity, "reported"),
    "case_outstanding": OtherMethod("Case outstanding", CaseOutstanding, "reported"),
    "clark": OtherMethod("Clark", Clark),
    "reserving_glm": OtherMethod("GLM", ReservingGlm),
    "log_normal": OtherMethod("Log-normal", LogNormal),
    "de_vylder": OtherMethod("De Vylder", DeVylder),
    "separation": OtherMethod("Separation", Separation),
}
# The keys of all that can be added to a sheet. The first few rest on the line's own patterns.
ADDABLE = ("benktander", "benktander_paid", "benktander_reported", "expected", *OTHER_METHODS)


def other_model(key: str, settings: dict[str, Any]) -> ReservingModel:
    """`settings` are the line's options that a method takes if it has them."""
    method = OTHER_METHODS[key]
    options = {name: value for name, value in settings.items() if name in method.model.model_fields}
    if key != FREQUENCY_SEVERITY:
        # What was picked for paid or reported is not meant for a restated triangle.
        options = {name: value for name, value in options.items() if name not in method.model.addressed}
    return method.model(**options, **method.options)


def other_candidate(
    key: str, triangle: Triangle, maturities: list[Maturity], settings: dict[str, Any], progress: Progress
) -> Candidate:
    """Raises the method's own InputError where it cannot apply."""
    by_basis: dict[str | None, Maturity] = {maturity.triangle.basis: maturity for maturity in maturities}
    maturity = by_basis.get(OTHER_METHODS[key].basis, maturities[0])
    # Last quarter's triangle is for the line's own pattern.
    companions = {role: companion for role, companion in triangle.companions.items() if role != "prior"}
    measure = replace(triangle, companions=companions)
    if maturity.triangle.basis:
        measure = on_basis(measure, maturity.triangle.basis)

    projection = other_model(key, settings).project(measure, 1, progress)
    # A tail that is typed on the counts' or the severity's sheet counts too.
    at_last_age = projection.ultimates if key == FREQUENCY_SEVERITY else projection.completed[:, -1]
    if not np.isfinite(at_last_age).any():
        raise InputError("It gives no finite ultimate.")
    ultimates = at_last_age * maturity.to_ultimate[-1] * maturity.covered
    ultimates = np.where(maturity.floored, np.maximum(ultimates, maturity.triangle.latest), ultimates)
    return Candidate(method=key, basis="", maturity=maturity, ultimates=ultimates, at_last_age=at_last_age)
