import numpy as np

from engine.core.errors import InputError
from engine.core.model import Edit, option
from engine.core.recipe import Recipe
from engine.core.results import Chart, Findings, Mark, Page, Table, Tool, column, info, metric
from engine.prepare.segments import coordinates_of, points_of, principal_axes, sample_of
from engine.pricing.study import Inquiry, Study
from engine.pricing.validation.outcome import Outcome
from engine.pricing.validation.row_keys import all_in_order

PLOTTED_ROWS = 600
ARROWS = 8
ADD = Tool(key="add", label="Add as predictors", about="Add a step that puts the components in columns.")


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
        dataset = inquiry.dataset
        rows = sample_of(all_in_order(dataset), "components")
        coordinates = coordinates_of(dataset, inquiry.recipe.roles.predictors or (), rows)
        points = points_of(dataset, coordinates, rows)
        if min(points.shape) < 2 or not points.var(axis=0).any():
            raise InputError("Components need at least two columns that vary. Choose more.", "predictors")
        variances, loadings = principal_axes(points)
        shares, names = variances / variances.sum(), [f"{name} {level}".strip() for name, level, _, _ in coordinates]
        scree = [
            column("component", "Component", "count", range(1, len(shares) + 1)),
            column("share", "Share of the variance", "percent", shares),
            column("cumulative", "Cumulative", "percent", shares.cumsum()),
        ]
        scores = ((points - points.mean(axis=0)) @ loadings[:2].T)[:: len(rows) // PLOTTED_ROWS + 1]
        longest: list[int] = []
        for at in np.argsort(-np.hypot(*loadings[:2])).tolist():
            # A name that would cover another is left to the table of loadings.
            gaps = np.abs(loadings[:2, longest].T - loadings[:2, at]) / np.abs(loadings[:2]).max()
            longest += [at] * (len(longest) < ARROWS and not (gaps < (0.3, 0.14)).all(axis=1).any())
        tips = (loadings[:2, longest] * np.abs(scores).max() / np.hypot(*loadings[:2]).max()).T
        blank, origin = np.full(len(scores), np.nan), np.zeros(len(tips))
        biplot = [
            column("name", "Column", "text", [*(names[at] for at in longest), *[None] * len(scores)]),
            column("x", f"PC1 ({shares[0]:.0%})", "number", [*tips[:, 0], *scores[:, 0]]),
            column("from_x", "From", "number", [*origin, *blank]).hidden(),
            column("tip", "Columns", "number", [*tips[:, 1], *blank]),
            column("from_y", "From", "number", [*origin, *blank]).hidden(),
            column("row", "Rows", "number", [*origin * np.nan, *scores[:, 1]]),
        ]
        marks = [
            Mark(kind="points", y="row"),
            Mark(kind="links", y="tip", colour=1),
            Mark(kind="labels", y="tip", text="name", colour=1),
        ]
        listed = loadings[: self.components]
        table = Table(
            key="loadings",
            title="Loadings",
            columns=[
                column("column", "Column", "text", names),
                *(column(f"pc{at}", f"PC{at}", "factor", own) for at, own in enumerate(listed, 1)),
            ],
            heat=np.pad(listed.T, ((0, 0), (1, 0))).tolist(),
        )
        pages = [
            Page(
                tab="Scree",
                chart=Chart(
                    title="Scree plot",
                    x="component",
                    y_title="Share of the variance",
                    marks=[Mark(kind="bars", y="share"), Mark(kind="line", y="cumulative")],
                ),
                tables=[Table(key="scree", title="Scree", columns=scree)],
                tools=[ADD],
            ),
            Page(
                tab="Biplot",
                chart=Chart(title="Biplot", x="x", y_title=f"PC2 ({shares[1]:.0%})", marks=marks, rising=True),
                tables=[Table(key="biplot", title="Biplot", columns=biplot)],
                tools=[ADD],
            ),
            Page(tab="Loadings", tables=[table], tools=[ADD]),
        ]
        explained = metric("explained", f"Variance in the first {len(listed)}", "percent", shares[: len(listed)].sum())
        notes = [info(f"The components are found on a sample of {len(rows):,} rows.")] * (
            len(rows) < len(dataset.frame)
        )
        return Outcome(findings=Findings(metrics=[explained], pages=pages, notes=notes))

    def revise(self, recipe: Recipe, edit: Edit) -> Recipe:
        step = {"kind": "component", "columns": list(recipe.roles.predictors or ()), "components": self.components}
        return recipe.but(steps=[*(own for own in recipe.steps if own["kind"] != "component"), step])
