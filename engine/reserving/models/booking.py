"""The menu entry for selecting and booking ultimates."""

from contextlib import suppress
from typing import Any, Literal

import numpy as np
from pydantic import field_validator

from engine.core.arrays import Array, ratio
from engine.core.errors import InputError, listing
from engine.core.model import Edit, option
from engine.core.progress import Progress
from engine.core.recipe import Recipe
from engine.core.results import Findings, Note, info, ref, warning
from engine.data.triangle import Triangle
from engine.reserving.addresses import BadAssumption, Place
from engine.reserving.close.booked import ULTIMATE, WEIGHT, Booked, rebooked
from engine.reserving.close.booking import (
    Blend,
    Candidate,
    Weighting,
    blend,
    candidates_of,
    case_floor,
    equal_weighting,
    maturity_for_cape_cod,
    split_of,
)
from engine.reserving.close.company_options import CompanyOptions
from engine.reserving.close.evidence import Evidence, evidence_of, evidence_weightings
from engine.reserving.close.line import Line
from engine.reserving.close.line_patterns import LinePatterns
from engine.reserving.close.other_methods import (
    ADDABLE,
    FREQUENCY_SEVERITY,
    OTHER_METHODS,
    other_candidate,
    other_model,
)
from engine.reserving.close.range_options import RangeOptions
from engine.reserving.close.salvage_options import SalvageOptions
from engine.reserving.methods.completing import spread
from engine.reserving.methods.frequency_severity import severity_and_counts
from engine.reserving.methods.loss_ratios import APriori, Maturity, premium_of
from engine.reserving.methods.occurrence import occurred_shares
from engine.reserving.methods.track_record import USUAL_DECAY
from engine.reserving.models.frequency_severity import FrequencySeverity
from engine.reserving.pages.booking import line_notes, split_findings, ultimates_page
from engine.reserving.pages.diagnostics import diagnostics
from engine.reserving.pages.evidence import SHOW_METHOD, method_list_page, why_page
from engine.reserving.pages.factors import carried_notes, cautions, chain_ladder
from engine.reserving.pages.formulas import spread_formula
from engine.reserving.pages.line_development import count_pages, development_pages
from engine.reserving.pages.line_diagnostics import origin_diagnostics
from engine.reserving.pages.projection import triangle_pages
from engine.reserving.part_premium import premium_cover
from engine.reserving.projection import Live, Projection
from engine.reserving.shares import Rate, Share


class Booking(CompanyOptions, RangeOptions, SalvageOptions, LinePatterns):
    """The methods side by side. Select or weight each origin's ultimate, and split unpaid into case and IBNR.

    Use it last, to settle the figure that is booked. By default it weights the methods by maturity and by how well
    each has predicted the triangle's past diagonals, and proposes a tail.

    On Ultimates, type a weight or a selected ultimate where it stands. Its other pages say why the default is what it
    is, and add any other method as a column.
    """

    title = "Select and book ultimates"
    starts_group = True

    addressed = (*LinePatterns.addressed, "booked", "salvage_ratios")

    weighting: Literal["evidence", "equal"] = option(
        "evidence", "Default weights", "By maturity and past diagonals, or equally on the chain ladders."
    )
    decay: Share = option(
        USUAL_DECAY, "Cape Cod decay", "The weight of an origin one year away. 1 weighs all alike.", ge=0, le=1
    )
    case_trend: Rate = option(0.05, "Case reserves' trend", "A year, for the Berquist-Sherman reported column.")
    methods: tuple[str, ...] = option((), "Added methods", "Further columns of the ultimates sheet.", picks="kept")
    booked: tuple[Booked, ...] = option(
        (), "Booked", "Each origin's weights or typed ultimate, with the reason.", picks="kept"
    )

    @field_validator("methods")
    @classmethod
    def _known_methods(cls, methods: tuple[str, ...]) -> tuple[str, ...]:
        if strays := [method for method in methods if method not in ADDABLE]:
            raise ValueError(f"No method is named {listing(strays)}. Choose from {', '.join(ADDABLE)}")
        return methods

    def patterns(self, triangle: Triangle) -> list[Triangle]:
        patterns = self.amounts(triangle)
        if FREQUENCY_SEVERITY in self._other_keys(triangle):
            # Without counts there is no such column, and the line's notes say why.
            with suppress(InputError):
                patterns += severity_and_counts(triangle)
        return patterns

    def project(self, triangle: Triangle, seed: int, progress: Progress) -> Projection:
        """Every figure is for the losses that had occurred by the valuation date."""
        line, notes = self.line(triangle, progress)
        main = line.developments[0]
        ultimates = line.blend.ultimates
        if not np.isfinite(ultimates).all():
            # This raises the error that names the missing factor.
            for amounts in self.amounts(triangle):
                self.model_copy(update={"tail": "none"}).develop(amounts).developed()

        developed = np.nan_to_num(ratio(1, main.to_ultimate))
        split = split_of(triangle, ultimates)
        errors = self.errors_about(ultimates, line.developments, line.earned_premium)
        return Projection(
            triangle=triangle,
            completed=spread(triangle, ultimates, developed),
            ultimates=ultimates,
            follows_latest=True,
            covered=triangle.elapsed,
            premium=line.earned_premium,
            developed=developed,
            patterns={development.triangle.basis or "": development.to_ultimate for development in line.developments},
            a_priori=line.a_priori,
            overridden=tuple(row for row in sorted(line.chosen) if line.chosen[row].ultimate is not None),
            split=split,
            errors=errors.by_origin,
            total_error=errors.parts.total,
            describe=lambda: self._findings(line, split),
            notes=[*cautions(main), *line_notes(line), *notes],
            live=Live(
                ultimate=lambda row: ref("methods", "selected", row),
                cell=lambda row, age: spread_formula(triangle, row, age),
            ),
        )

    def line(self, triangle: Triangle, progress: Progress) -> tuple[Line, list[Note]]:
        """One line worked out, and the notes on its premium."""
        cover = premium_cover(triangle, self.part_premium)
        whole_premium = None if triangle.premium is None else triangle.premium / cover.shares
        earned_premium = None if whole_premium is None else whole_premium * triangle.elapsed
        evidence = evidence_of(self.amounts(triangle), whole_premium, self.ends_at_last_age)
        developments = self.developments(triangle, evidence)
        occurred = occurred_shares(triangle, earned_premium)
        maturities = [Maturity(development.triangle, development.to_ultimate, occurred) for development in developments]
        a_priori, a_priori_notes = self._a_priori_if_any(maturities, earned_premium, evidence)

        chosen = self._chosen(triangle)
        candidates = candidates_of(maturities, a_priori)
        if self.weighting == "evidence":
            defaults = evidence_weightings(candidates, evidence, earned_premium)
        else:
            defaults = [equal_weighting(candidates, row) for row in range(len(triangle.origins))]
        others, refusals = self._other_candidates(triangle, maturities, chosen, progress)
        line = Line(
            developments=developments,
            evidence=evidence,
            earned_premium=earned_premium,
            occurred=occurred,
            a_priori=a_priori,
            weighs_evidence=self.weighting == "evidence",
            defaults=defaults,
            chosen=chosen,
            blend=self._blend([*candidates, *others], defaults, chosen),
            added=self.methods,
            refusals=refusals,
        )
        return line, [*cover.notes, *a_priori_notes]

    def revise(self, recipe: Recipe, edit: Edit) -> Recipe:
        entries = [entry for entry in edit.entries if entry.address.get("sets") in (WEIGHT, ULTIMATE)]
        if entries:
            revised = self.but(booked=rebooked(self.booked, entries, self.place_of(recipe, edit)))
        elif edit.tool == SHOW_METHOD.key:
            segment = self.place_of(recipe, edit).segment
            selected = {edit.page.tables[0]["key"].values[row] for row in edit.rows}
            toggled = selected.symmetric_difference(self.for_segment(segment).methods)
            revised = self.with_options(segment, methods=[key for key in ADDABLE if key in toggled])
        else:
            return super().revise(recipe, edit)
        return recipe.but(options=revised.as_options())

    def _a_priori_if_any(
        self, maturities: list[Maturity], premium: Array | None, evidence: Evidence
    ) -> tuple[APriori | None, list[Note]]:
        """Faulty premium takes away the methods that need it, with a note of why, and leaves the chain ladders."""
        if premium is None:
            return None, []
        if self.weighting == "evidence":
            # The measure that is further on, nearly always reported, tells the loss ratio better.
            maturities = sorted(maturities, key=lambda maturity: -evidence.of(maturity.triangle).developed[-1])
        maturity = maturity_for_cape_cod(maturities)
        if np.isnan(maturity.developed).any() and np.isnan(self.typed_ratios(maturity.triangle)).any():
            return None, [info("A factor is undefined, so there is no Cape Cod loss ratio. Type a loss ratio.")]
        try:
            # This raises the error that names a faulty premium.
            premium_of(maturity.triangle)
            a_priori = self.a_priori(maturity, premium)
            return a_priori, self.a_priori_notes(a_priori)
        except BadAssumption:
            raise
        except InputError as error:
            return None, [warning(f"The loss-ratio methods are left out. {error}")]

    def _chosen(self, triangle: Triangle) -> dict[int, Booked]:
        """The analyst's choices by row. They hold whether paid or reported is the main triangle."""
        choices = [choice for choice in self.booked if choice.segment == triangle.segment]
        places = [Place.of(pattern) for pattern in self.amounts(triangle)] if choices else []
        by_row = {}
        for choice in choices:
            for place in places:
                row = choice.row(place)
                if row is not None:
                    by_row[row] = choice
        return by_row

    def _other_keys(self, triangle: Triangle) -> list[str]:
        """Those of the methods with a pattern of their own that were added to this line, or weighted in it."""
        choices = [choice for choice in self.booked if choice.segment == triangle.segment]
        weighted = {key for choice in choices for key, weight in choice.weights.items() if weight}
        return [key for key in OTHER_METHODS if key in weighted or key in self.methods]

    def _other_settings(self) -> dict[str, Any]:
        names = ("average", "last", "drop_high_low", "decimals", *FrequencySeverity.addressed)
        return {name: getattr(self, name) for name in names} | {"trend": self.case_trend}

    def _other_candidates(
        self, triangle: Triangle, maturities: list[Maturity], chosen: dict[int, Booked], progress: Progress
    ) -> tuple[list[Candidate], dict[str, str]]:
        """Those that were added or weighted, and the reasons of any that cannot apply."""
        weighted = {key for choice in chosen.values() for key, weight in choice.weights.items() if weight}
        candidates = []
        refusals = {}
        for key in self._other_keys(triangle):
            try:
                candidates.append(other_candidate(key, triangle, maturities, self._other_settings(), progress))
            except InputError as error:
                if key in weighted:
                    text = f"{OTHER_METHODS[key].title} has a weight, but cannot apply. {error}"
                    raise BadAssumption(text, "booked") from None
                refusals[key] = str(error)
        return candidates, refusals

    def _blend(self, candidates: list[Candidate], defaults: list[Weighting], chosen: dict[int, Booked]) -> Blend:
        """The floor is part of the default, so the analyst's own weights are booked as they stand."""
        has_floor = self.weighting == "evidence" and not self.ends_at_last_age
        floors = case_floor(candidates) if has_floor else np.full(len(defaults), np.nan)
        weightings = list(defaults)
        for row, choice in chosen.items():
            weightings[row] = choice.weighting(candidates, row, defaults[row])
            if choice.weights:
                floors[row] = np.nan
        return blend(candidates, weightings, floors)

    def _findings(self, line: Line, split: dict[str, Array]) -> Findings:
        main, *paired = line.developments
        following = self.following_tail(main.triangle, paired[0].triangle, line.evidence) if paired else None
        pages = development_pages(line.developments, following)
        if line.a_priori is not None:
            pages += self.a_priori_pages(line.a_priori)
        findings = Findings(pages=[*pages, ultimates_page(line), why_page(line), method_list_page(line)])
        findings += split_findings(main.triangle, split)
        findings += self.salvage_findings(main.triangle, line.blend.ultimates)
        findings += Findings(pages=origin_diagnostics(line))
        findings += diagnostics(main)
        for development in paired:
            findings += Findings(pages=triangle_pages(chain_ladder(development)), notes=carried_notes(development))
        if any(candidate.key == FREQUENCY_SEVERITY for candidate in line.blend.candidates):
            method = other_model(FREQUENCY_SEVERITY, self._other_settings())
            assert isinstance(method, FrequencySeverity)
            findings += Findings(pages=count_pages(method.fit(main.triangle)))
        return findings
