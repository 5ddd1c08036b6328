from typing import Any, Self

import numpy as np
from pydantic import Field, NonNegativeFloat, model_validator

from engine.core.arrays import Array, ratio
from engine.core.errors import InputError, listing, unknown
from engine.core.model import Edit, option
from engine.core.progress import Progress
from engine.core.recipe import Recipe, checked
from engine.core.results import Findings, Note, Page, info, ref, warning
from engine.data.triangle import Triangle
from engine.reserving.addresses import BadAssumption, Choice, Place, row_of
from engine.reserving.methods.completing import spread
from engine.reserving.methods.development import Development
from engine.reserving.methods.loss_ratios import Maturity, premium_of
from engine.reserving.pages.booking import NOT_METHODS, TOOLS, Candidate, methods_page, split_findings, split_of
from engine.reserving.pages.factors import cautions, chain_ladder, factor_pages, ratio_page
from engine.reserving.pages.formulas import factor_formula, latest_ref, spread_formula, updated_formula
from engine.reserving.pages.projection import triangle_pages
from engine.reserving.premium_model import APriori, WithLossRatio, premium_cover
from engine.reserving.projection import Live, Projection
from engine.reserving.shares import TailFactor


class Booked(Choice):
    """An origin's weights on the methods, or its typed ultimate."""

    origin: str
    weights: dict[str, NonNegativeFloat] = {}
    ultimate: float | None = None
    reason: str = Field(min_length=1)

    @model_validator(mode="after")
    def _says_how(self) -> Self:
        if self.ultimate is None and not sum(self.weights.values()) > 0:
            raise ValueError(f"Origin {self.origin} needs a weight above zero, or a typed ultimate")
        return self

    def row(self, place: Place) -> int | None:
        return row_of(self.origin, place.origins) if self.is_for(place) else None

    def is_in(self, place: Place) -> bool:
        return self.row(place) is not None

    def __str__(self) -> str:
        how = ", ".join(f"{name} {weight:g}" for name, weight in self.weights.items()) or self.ultimate
        return self.worded(f"{self.origin}: {how} ({self.reason})")


class Booking(WithLossRatio):
    """The methods side by side. Select or weight each origin's ultimate, and split unpaid into case and IBNR.

    Use it last, to settle the figure that is booked.

    In Methods, select cells and press a button to book them for their origins. With paid and reported, Booked splits
    the result into case reserves and IBNR.
    """

    title = "Select and book ultimates"
    starts_group = True

    addressed = (*WithLossRatio.addressed, "booked")

    paired_tail: TailFactor = option(
        1.0, "Paired triangle's tail", "The tail above applies only to the main triangle.", advanced=False
    )
    booked: tuple[Booked, ...] = option(
        (), "Booked", "Each origin's weights or typed ultimate, with the reason.", picks="kept"
    )

    def patterns(self, triangle: Triangle) -> list[Triangle]:
        return [triangle, *(other for name, other in triangle.companions.items() if name in ("paid", "reported"))]

    def _developments(self, triangle: Triangle) -> list[Development]:
        """An undefined factor stops nothing yet, as another method may serve the origins that need it."""
        paired = self.model_copy(update={"tail": "none", "tail_factor": self.paired_tail})
        others = self.patterns(triangle)[1:]
        return [self.develop(triangle, strict=False), *(paired.develop(other, strict=False) for other in others)]

    def first_pages(self, triangle: Triangle) -> list[Page]:
        return [ratio_page(development, formulas=False) for development in self._developments(triangle)]

    def project(self, triangle: Triangle, seed: int, progress: Progress) -> Projection:
        """Every figure is for the losses that had occurred by the valuation date."""
        developments = self._developments(triangle)
        maturities = [Maturity(each.triangle, each.to_ultimate, triangle.elapsed) for each in developments]
        premium_covers, premium_notes = premium_cover(triangle, self.part_premium)
        earned = None if triangle.premium is None else triangle.premium * triangle.elapsed / premium_covers
        a_priori, a_priori_notes = self._a_priori_if_any(maturities, earned)
        candidates = _candidates(maturities, a_priori)
        by_method = np.column_stack([candidate.ultimates for candidate in candidates])
        weights, reasons = _default_weights(maturities, candidates)
        chosen = self._chosen(triangle)
        typed = np.zeros(len(triangle.origins))
        for row, booked in chosen.items():
            weights[row] = _weights_of(booked, candidates, row)
            typed[row] = booked.ultimate or 0
            reasons[row] = booked.reason
        ultimates = typed + np.where(weights > 0, weights * by_method, 0).sum(axis=1)
        if not np.isfinite(ultimates).all():
            # This names the factor that is missing.
            self.develop(triangle).developed()
        split = split_of(triangle, ultimates)

        def describe() -> Findings:
            findings = Findings(pages=[methods_page(triangle, candidates, weights, ultimates, reasons)])
            findings += split_findings(triangle, split) + self.pattern_findings(developments[0])
            for paired in developments[1:]:
                findings += Findings(pages=[*factor_pages(paired), *triangle_pages(chain_ladder(paired))])
            return findings + Findings(pages=[a_priori.page] if a_priori else [])

        departures: dict[str, list[str]] = {}
        for row, reason in enumerate(reasons):
            if reason and row not in chosen:
                departures.setdefault(reason, []).append(triangle.origins[row])
        notes = [warning(f"For origin {listing(origins)} {reason}.") for reason, origins in departures.items()]
        developed = np.nan_to_num(ratio(1, developments[0].to_ultimate))
        return Projection(
            triangle,
            spread(triangle, ultimates, developed),
            ultimates,
            describe,
            notes=[*cautions(developments[0]), *notes, *premium_notes, *a_priori_notes],
            follows_latest=True,
            live=Live(
                ultimate=lambda row: ref("methods", "selected", row),
                cell=lambda row, age: spread_formula(triangle, row, age),
            ),
            covered=triangle.elapsed,
            premium=earned,
            developed=developed,
            split=split,
        )

    def _a_priori_if_any(self, maturities: list[Maturity], earned: Array | None) -> tuple[APriori | None, list[Note]]:
        """Faulty premium takes away the methods that need it, and leaves the chain ladders."""
        if earned is None:
            return None, []
        usable = [each for each in maturities if np.isfinite(each.developed).all() and each.triangle.latest.any()]
        maturity = (usable or maturities)[0]
        if np.isnan(maturity.developed).any() and np.isnan(self.typed_ratios(maturity.triangle)).any():
            return None, [info("A factor is undefined, so there is no Cape Cod loss ratio. Type a loss ratio.")]
        try:
            premium_of(maturity.triangle)
            return self.a_priori(maturity, earned), []
        except BadAssumption:
            raise
        except InputError as error:
            return None, [warning(f"The loss-ratio methods are left out. {error}")]

    def _chosen(self, triangle: Triangle) -> dict[int, Booked]:
        """By row. An ultimate is the same whether paid or reported is the main triangle."""
        places = [Place.of(pattern) for pattern in self.patterns(triangle)] if self.booked else []
        return {row: booked for booked in self.booked for place in places if (row := booked.row(place)) is not None}

    def revise(self, recipe: Recipe, edit: Edit) -> Recipe:
        if edit.tool not in (tool.key for tool in TOOLS):
            return super().revise(recipe, edit)
        place = self.place_of(recipe, edit)
        booked = [
            entry
            for entry in self.booked
            if entry.segment != place.segment or row_of(entry.origin, place.origins) not in edit.rows
        ]
        if edit.tool != "default":
            booked += [_as_booked(edit, place, row) for row in edit.rows]
        return recipe.but(options=self.but(booked=booked).as_options())


def _as_booked(edit: Edit, place: Place, row: int) -> Booked:
    answer, reason = edit.answers
    values: dict[str, Any] = {"origin": place.origins[row], "reason": reason}
    if edit.tool == "typed":
        return checked(Booked, values | {"ultimate": answer}).pinned(place)
    selected = [edit.page.tables[0].columns[at].key for cell_row, at in sorted(edit.cells) if cell_row == row]
    keys = [key for key in selected if key not in NOT_METHODS]
    weights = answer.replace(";", " ").replace(", ", " ").replace("%", "").split() or ["1"] * len(keys)
    if len(weights) != len(keys):
        raise InputError(
            f"{len(keys)} methods are selected for {place.origins[row]}, so give {len(keys)} weights.", "booked"
        )
    return checked(Booked, values | {"weights": dict(zip(keys, weights, strict=True))}).pinned(place)


def _key(method: str, maturity: Maturity, maturities: list[Maturity]) -> str:
    return f"{method}_{maturity.triangle.basis}" if len(maturities) > 1 else method


def _candidates(maturities: list[Maturity], a_priori: APriori | None) -> list[Candidate]:
    rows = range(len(maturities[0].triangle.origins))
    expected = [ref("priors", "prior", row) for row in rows]
    candidates = []
    for maturity in maturities:
        basis = f" {maturity.triangle.basis}" if len(maturities) > 1 else ""
        formulas = [f"{latest_ref(maturity.triangle, row)}*{factor_formula(maturity, row)}" for row in rows]
        key = _key("chain_ladder", maturity, maturities)
        candidates.append(Candidate(key, f"Chain ladder{basis}", maturity.chain_ladder(), formulas))
        if a_priori is None:
            continue
        for method, title, times in (("bf", "BF", 1), ("benktander", "Benktander", 2)):
            formulas = [updated_formula(maturity, row, expected[row], times) for row in rows]
            ultimates = maturity.updated(a_priori.ultimates, times)
            candidates.append(Candidate(_key(method, maturity, maturities), title + basis, ultimates, formulas))
    if a_priori is not None:
        candidates.append(Candidate("expected", "Loss ratio", a_priori.ultimates, expected))
    return candidates


def _default_weights(maturities: list[Maturity], candidates: list[Candidate]) -> tuple[Array, list[str | None]]:
    """Equal weights on the chain ladders that have something to say, and the reason wherever one is left out."""
    keys = [candidate.key for candidate in candidates]
    ladders = {
        maturity.triangle.basis: keys.index(_key("chain_ladder", maturity, maturities)) for maturity in maturities
    }
    latest = {maturity.triangle.basis: maturity.triangle.latest for maturity in maturities}
    bfs = [keys.index(key) for maturity in maturities if (key := _key("bf", maturity, maturities)) in keys]
    weights = np.zeros((len(maturities[0].triangle.origins), len(candidates)))
    reasons: list[str | None] = [None] * len(weights)
    for row in range(len(weights)):
        ultimates = [candidate.ultimates[row] for candidate in candidates]
        # Factors can only scale what is there, so a chain ladder from zero or less says nothing.
        speaking = {basis: at for basis, at in ladders.items() if latest[basis][row] > 0 and ultimates[at] > 0}
        used = list(speaking.values())
        if {"paid", "reported"} <= speaking.keys():
            if ultimates[ladders["reported"]] < min(latest["paid"][row], ultimates[ladders["paid"]]):
                used = [ladders["paid"]]
                reasons[row] = "the reported chain ladder ends below what is already paid, so the paid one is booked"
        elif speaking and len(speaking) < len(ladders):
            silent = " and ".join(str(basis) for basis in ladders if basis not in speaking)
            reasons[row] = f"the {silent} chain ladder has no amount or no factor to work from, so it is left out"
        elif not speaking:
            used = [at for at in bfs if np.isfinite(ultimates[at])]
            if any(ultimates[at] != latest[maturities[0].triangle.basis][row] for at in used):
                reasons[row] = (
                    "no chain ladder has an amount and a factor to work from, so Bornhuetter-Ferguson is booked"
                )
        used = used or list(ladders.values())
        weights[row, used] = 1 / len(used)
    return weights, reasons


def _weights_of(booked: Booked, candidates: list[Candidate], row: int) -> Array:
    if booked.ultimate is not None:
        return np.zeros(len(candidates))
    offered = [candidate.key for candidate in candidates if np.isfinite(candidate.ultimates[row])]
    for key in booked.weights:
        if key not in offered:
            raise BadAssumption(f"For {booked}: {unknown('method to weight named', key, offered)}", "booked")
    weights = np.array([booked.weights.get(candidate.key, 0) for candidate in candidates])
    return np.asarray(weights / weights.sum())
