"""The Principal components menu entry."""

from engine.core.errors import InputError
from engine.core.model import Edit, option
from engine.core.recipe import Recipe
from engine.core.results import Findings, info, metric
from engine.prepare.segments import coordinates_of, points_of, principal_axes, sample_of
from engine.pricing.pages.answer import data_context
from engine.pricing.pages.components import biplot_page, loadings_page, scree_page
from engine.pricing.study import Inquiry, Study
from engine.pricing.validation.outcome import Outcome
from engine.pricing.validation.row_keys import all_in_order

MOST_VARIANCE = 0.9


class Components(Study):
    """Principal components: the few directions in which the scaled predictors vary most.

    Use it when many numeric predictors move together.

    Scree shows each component's share of the variance. In the Biplot, arrows that point the same way are correlated
    predictors.
    """

    title = "Principal components"
    menu = "Data"
    roles = ("predictors",)

    components: int = option(
        2, "Components", "How many to list, and to add as predictors.", advanced=False, ge=1, le=50
    )

    def study(self, inquiry: Inquiry) -> Outcome:
        """Find the principal axes of a sample of the rows."""
        dataset = inquiry.dataset
        sample = sample_of(all_in_order(dataset), "components")
        coordinates = coordinates_of(dataset, inquiry.recipe.roles.predictors or (), sample)
        points = points_of(dataset, coordinates, sample)
        if min(points.shape) < 2 or not points.var(axis=0).any():
            raise InputError("Components need at least two columns that vary. Choose more.", "predictors")
        variances, loadings = principal_axes(points)
        shares = variances / variances.sum()
        scores = (points - points.mean(axis=0)) @ loadings[:2].T

        names = [f"{name} {level}".strip() for name, level, _, _ in coordinates]
        listed = loadings[: self.components]
        pages = [scree_page(shares), biplot_page(names, loadings[:2], scores, shares), loadings_page(names, listed)]
        explained = metric("explained", f"Variance in the first {len(listed)}", "percent", shares[: len(listed)].sum())
        notes = []
        if len(sample) < len(dataset.frame):
            notes.append(info(f"The components are found on a sample of {len(sample):,} rows."))
        needed = int((shares.cumsum() < MOST_VARIANCE).sum()) + 1
        metrics = [explained, metric("needed", f"Components that hold {MOST_VARIANCE:.0%}", "count", needed)]
        return Outcome(findings=Findings(metrics=metrics, pages=pages, notes=notes, context=data_context(dataset)))

    def revise(self, recipe: Recipe, edit: Edit) -> Recipe:
        """Add the components as a step, in place of any earlier ones."""
        added = {"kind": "component", "columns": list(recipe.roles.predictors or ()), "components": self.components}
        kept = [step for step in recipe.steps if step["kind"] != "component"]
        return recipe.but(steps=[*kept, added])
