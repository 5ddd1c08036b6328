"""The menu entry for selecting and booking ultimates."""

import numpy as np

from engine.core.arrays import Array, ratio
from engine.core.errors import InputError
from engine.core.model import Edit, option
from engine.core.progress import Progress
from engine.core.recipe import Recipe
from engine.core.results import Findings, Note, Page, info, ref, warning
from engine.data.triangle import Triangle
from engine.reserving.addresses import BadAssumption, Place
from engine.reserving.close.booked import Booked, rebooked
from engine.reserving.close.booking import (
    Blend,
    Candidate,
    Weighting,
    blend,
    candidates_of,
    default_weighting,
    maturity_for_cape_cod,
    split_of,
)
from engine.reserving.methods.completing import spread
from engine.reserving.methods.development import Development
from engine.reserving.methods.loss_ratios import APriori, Maturity, premium_of
from engine.reserving.pages.booking import TOOLS, departure_notes, methods_page, split_findings
from engine.reserving.pages.expected import expected_page
from engine.reserving.pages.factors import cautions, chain_ladder, factor_pages
from engine.reserving.pages.formulas import spread_formula
from engine.reserving.pages.link_ratios import ratio_page
from engine.reserving.pages.projection import triangle_pages
from engine.reserving.part_premium import premium_cover
from engine.reserving.premium_model import WithLossRatio
from engine.reserving.projection import Live, Projection
from engine.reserving.shares import TailFactor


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
        paired = [companion for role, companion in triangle.companions.items() if role in ("paid", "reported")]
        return [triangle, *paired]

    def first_pages(self, triangle: Triangle) -> list[Page]:
        return [ratio_page(development, formulas=False) for development in self._developments(triangle)]

    def project(self, triangle: Triangle, seed: int, progress: Progress) -> Projection:
        """Every figure is for the losses that had occurred by the valuation date."""
        developments = self._developments(triangle)
        main = developments[0]
        maturities = [
            Maturity(development.triangle, development.to_ultimate, triangle.elapsed) for development in developments
        ]
        cover = premium_cover(triangle, self.part_premium)
        earned_premium = None if triangle.premium is None else triangle.premium * triangle.elapsed / cover.shares
        a_priori, a_priori_notes = self._a_priori_if_any(maturities, earned_premium)

        candidates = candidates_of(maturities, a_priori)
        chosen = self._chosen(triangle, candidates)
        rows = range(len(triangle.origins))
        booked = blend(candidates, [chosen.get(row) or default_weighting(candidates, row) for row in rows])
        if not np.isfinite(booked.ultimates).all():
            # This raises the error that names the missing factor.
            self.develop(triangle).developed()

        developed = np.nan_to_num(ratio(1, main.to_ultimate))
        split = split_of(triangle, booked.ultimates)
        return Projection(
            triangle=triangle,
            completed=spread(triangle, booked.ultimates, developed),
            ultimates=booked.ultimates,
            follows_latest=True,
            covered=triangle.elapsed,
            premium=earned_premium,
            developed=developed,
            split=split,
            describe=lambda: self._findings(developments, booked, split, a_priori),
            notes=[*cautions(main), *departure_notes(triangle, booked, set(chosen)), *cover.notes, *a_priori_notes],
            live=Live(
                ultimate=lambda row: ref("methods", "selected", row),
                cell=lambda row, age: spread_formula(triangle, row, age),
            ),
        )

    def revise(self, recipe: Recipe, edit: Edit) -> Recipe:
        if edit.tool not in (tool.key for tool in TOOLS):
            return super().revise(recipe, edit)
        booked = rebooked(self.booked, edit, self.place_of(recipe, edit))
        return recipe.but(options=self.but(booked=booked).as_options())

    def _developments(self, triangle: Triangle) -> list[Development]:
        """The main one first. An undefined factor stops nothing yet, as another method may serve its origins."""
        main, *paired = self.patterns(triangle)
        with_paired_tail = self.model_copy(update={"tail": "none", "tail_factor": self.paired_tail})
        return [self.develop(main, strict=False), *(with_paired_tail.develop(other, strict=False) for other in paired)]

    def _a_priori_if_any(self, maturities: list[Maturity], premium: Array | None) -> tuple[APriori | None, list[Note]]:
        """Faulty premium takes away the methods that need it, with a note of why, and leaves the chain ladders."""
        if premium is None:
            return None, []
        maturity = maturity_for_cape_cod(maturities)
        if np.isnan(maturity.developed).any() and np.isnan(self.typed_ratios(maturity.triangle)).any():
            return None, [info("A factor is undefined, so there is no Cape Cod loss ratio. Type a loss ratio.")]
        try:
            # This raises the error that names a faulty premium.
            premium_of(maturity.triangle)
            return self.a_priori(maturity, premium), []
        except BadAssumption:
            raise
        except InputError as error:
            return None, [warning(f"The loss-ratio methods are left out. {error}")]

    def _chosen(self, triangle: Triangle, candidates: list[Candidate]) -> dict[int, Weighting]:
        """The analyst's choices by row. They hold whether paid or reported is the main triangle."""
        if not self.booked:
            return {}
        places = [Place.of(pattern) for pattern in self.patterns(triangle)]
        by_row = {}
        for choice in self.booked:
            for place in places:
                row = choice.row(place)
                if row is not None:
                    by_row[row] = choice
        return {row: choice.weighting(candidates, row) for row, choice in by_row.items()}

    def _findings(
        self, developments: list[Development], booked: Blend, split: dict[str, Array], a_priori: APriori | None
    ) -> Findings:
        main, *paired = developments
        findings = Findings(pages=[methods_page(main.triangle, booked)])
        findings += split_findings(main.triangle, split)
        findings += self.pattern_findings(main)
        for development in paired:
            findings += Findings(pages=[*factor_pages(development), *triangle_pages(chain_ladder(development))])
        if a_priori is not None:
            findings += Findings(pages=[expected_page(a_priori, self.takes_typed_ratios)])
        return findings
