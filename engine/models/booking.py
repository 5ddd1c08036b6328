from dataclasses import replace

import numpy as np
from pydantic import Field, NonNegativeFloat

from engine.arrays import Array
from engine.data.triangle import Triangle
from engine.errors import InputError, listing, unknown
from engine.models.contract import Edit, option
from engine.models.premium_based import WithLossRatio, spread_formula, updated, updated_formula
from engine.progress import Progress
from engine.recipe import Recipe, checked
from engine.reserving.development import Development
from engine.reserving.factor_pages import chain_ladder, factor_pages, ratio_page, to_ultimate_ref
from engine.reserving.projection import Live, Projection, cell_ref, spread, total_of, triangle_pages
from engine.reserving.selection import Choice
from engine.results import Chart, Findings, Mark, Page, Table, Tool, column, metric, ref, warning

TOOLS = [
    Tool(
        key="weigh",
        label="Use these…",
        about="Select one or more methods' cells for each origin.",
        least_rows=1,
        asks=("Weights, left to right (empty for equal)", "Reason"),
    ),
    Tool(
        key="typed",
        label="Type…",
        about="Type the ultimate of the selected origins.",
        least_rows=1,
        asks=("Ultimate", "Reason"),
    ),
    Tool(
        key="default",
        label="Default",
        about="Go back to the chain ladder, or the average of the paid and reported ones.",
        least_rows=1,
    ),
]


class Booked(Choice):
    origin: str
    weights: dict[str, NonNegativeFloat] = {}
    ultimate: float | None = None
    reason: str = Field(min_length=1)

    def __str__(self) -> str:
        how = ", ".join(f"{name} {weight:g}" for name, weight in self.weights.items()) or self.ultimate
        return f"{self.segment} {self.origin}: {how} ({self.reason})".strip()


class Booking(WithLossRatio):
    """The methods side by side. Select or weight each origin's ultimate, and split unpaid into case and IBNR.

    Use it last, to settle the figure that is booked.

    In Methods, select cells and press a button to book them for their origins. With paid and reported, Booked splits
    the result into case reserves and IBNR.
    """

    title = "Select and book ultimates"
    starts_group = True

    paired_tail: float = option(
        1.0, "Paired triangle's tail", "The tail above applies only to the main triangle.", advanced=False, gt=0
    )
    booked: tuple[Booked, ...] = option(
        (), "Booked", "Each origin's weights or typed ultimate, with the reason.", picks="kept"
    )

    def _developments(self, triangle: Triangle) -> list[Development]:
        others = [own for name, own in triangle.companions.items() if name in ("paid", "reported")]
        paired = self.model_copy(update={"tail": "none", "tail_factor": self.paired_tail})
        return [self.develop(triangle), *map(paired.develop, others)]

    def first_pages(self, triangle: Triangle) -> list[Page]:
        return [ratio_page(own, formulas=False) for own in self._developments(triangle)]

    def project(self, triangle: Triangle, seed: int, progress: Progress) -> Projection:
        developments, rows = self._developments(triangle), range(len(triangle.origins))
        methods: dict[str, tuple[str, Array, list[str]]] = {}
        priors = None if triangle.premium is None else self.priors(developments[0])
        for own in developments:
            each, basis = own.triangle, own.triangle.basis if len(developments) > 1 else ""
            formulas = [
                f"{cell_ref(each, row, age)}*{to_ultimate_ref(each, age)}" for row, age in enumerate(each.latest_age)
            ]
            methods[f"chain_ladder_{basis}".rstrip("_")] = f"Chain ladder {basis}".strip(), own.ultimates, formulas
            if priors is None:
                continue
            for key, title, times in (("bf", "BF", 1), ("benktander", "Benktander", 2)):
                formulas = [updated_formula(each, row, ref("priors", "prior", row), times) for row in rows]
                methods[f"{key}_{basis}".rstrip("_")] = (
                    f"{title} {basis}".strip(),
                    updated(own, priors[0], times),
                    formulas,
                )
        if priors:
            methods["expected"] = "Loss ratio", priors[0], [ref("priors", "prior", row) for row in rows]
        weights = np.tile([key.startswith("chain") / len(developments) for key in methods], (len(rows), 1))
        # A reported projection can end below what is already paid, and the default then leaves it out.
        short = np.zeros(len(rows), bool)
        if {"chain_ladder_paid", "chain_ladder_reported"} <= set(methods):
            on_paid, on_reported = (methods[f"chain_ladder_{own}"][1] for own in ("paid", "reported"))
            short = on_reported < np.minimum(triangle.need("paid").latest, on_paid)
            weights[short] = [key == "chain_ladder_paid" for key in methods]
        chosen = {
            triangle.origins.index(own.origin): own
            for own in self.booked
            if own.segment == triangle.segment and own.origin in triangle.origins
        }
        for row, booked in chosen.items():
            for key in set(booked.weights) - set(methods):
                raise unknown("method to weight named", key, methods, "booked")
            if booked.ultimate is None and not sum(booked.weights.values()) > 0:
                raise InputError(f"Origin {booked.origin} needs a weight above zero, or a typed ultimate.", "booked")
            weights[row] = [booked.weights.get(key, 0) / (sum(booked.weights.values()) or 1) for key in methods]
        typed = {row: own.ultimate for row, own in chosen.items() if own.ultimate is not None}
        ultimates = (weights * np.column_stack([values for _, values, _ in methods.values()])).sum(axis=1)
        ultimates[list(typed)] = list(typed.values())

        def describe() -> Findings:
            keys = list(methods)
            blends = [
                None
                if row in typed
                else "+".join(
                    f"{float(weights[row, at])!r}*{ref('methods', keys[at], row)}"
                    for at in np.flatnonzero(weights[row])
                )
                for row in rows
            ]
            columns = [
                column("origin", "Origin", "text", triangle.origins),
                *(
                    column(key, title, "money", values, values.sum()).live([*formulas, total_of(key, "methods")])
                    for key, (title, values, formulas) in methods.items()
                ),
                column("selected", "Selected", "money", ultimates, ultimates.sum())
                .live([*blends, total_of("selected", "methods")])
                .as_input(),
                column("reason", "Reason", "text", [chosen[row].reason if row in chosen else None for row in rows]),
            ]
            heat = np.pad(-weights * [[row not in typed] for row in rows], ((0, 0), (1, 2))).tolist()
            marks = [Mark(kind="line", y="selected"), *(Mark(kind="crosses", y=key) for key in methods)]
            chart = Chart(title="Ultimates by method", x="origin", y_title="Ultimate", marks=marks)
            table = Table(
                key="methods", title="Ultimates by method: the shaded ones are used", columns=columns, heat=heat
            )
            findings = (
                Findings(pages=[Page(tab="Methods", chart=chart, tables=[table], tools=TOOLS)])
                + _split(triangle, ultimates)
                + self.pattern_findings(developments[0])
            )
            findings += Findings(
                pages=[
                    page
                    for own in developments[1:]
                    for page in (*factor_pages(own), *triangle_pages(chain_ladder(own)))
                ]
            )
            return findings + Findings(pages=[Page(tab="Expected", tables=[priors[1]])] if priors else [])

        live = Live(lambda row: ref("methods", "selected", row), lambda row, age: spread_formula(triangle, row, age))
        completed = spread(triangle, ultimates, developments[0].developed())
        plain, origins = (
            chain_ladder(developments[0]),
            [own for row, own in enumerate(triangle.origins) if short[row] and row not in chosen],
        )
        text = (
            f"For origin {listing(origins)} the reported chain ladder ends below what is already paid, so the default "
            "takes the paid one alone. Check the reported triangle."
        )
        notes = [*plain.notes, *([warning(text)] if origins else [])]
        return replace(plain, completed=completed, ultimates=ultimates, describe=describe, live=live, notes=notes)

    def revise(self, recipe: Recipe, edit: Edit) -> Recipe:
        if edit.page.tab != "Methods":
            return super().revise(recipe, edit)
        table, scope = edit.page.tables[0], edit.page.scope
        origins = {row: table["origin"].values[row] for row in edit.rows}
        booked = [own for own in self.booked if own.segment != scope or own.origin not in origins.values()]
        for row, origin in origins.items() if edit.tool != "default" else ():
            keys = [
                table.columns[at].key
                for own, at in sorted(edit.cells)
                if own == row and 0 < at < len(table.columns) - 2
            ]
            weights = edit.answers[0].replace(";", " ").replace(", ", " ").split() or ["1"] * len(keys)
            if edit.tool == "weigh" and len(weights) != len(keys):
                raise InputError(
                    f"{len(keys)} methods are selected for {origin}, so give {len(keys)} weights.", "booked"
                )
            how = (
                {"ultimate": edit.answers[0]}
                if edit.tool == "typed"
                else {"weights": dict(zip(keys, weights, strict=True))}
            )
            booked.append(checked(Booked, {"segment": scope, "origin": origin, "reason": edit.answers[1], **how}))
        return recipe.but(options=self.but(booked=booked).model_dump(mode="json", exclude_defaults=True))


def _split(triangle: Triangle, ultimates: Array) -> Findings:
    if triangle.cells_of("paid") is None or triangle.cells_of("reported") is None:
        return Findings()
    paid, reported = triangle.need("paid"), triangle.need("reported")
    latest = {
        own.basis: [cell_ref(own, row, age) for row, age in enumerate(own.latest_age)] for own in (paid, reported)
    }
    selected = [ref("methods", "selected", row) for row in range(len(ultimates))]
    parts = {
        "case": ("Case reserves", reported.latest - paid.latest, latest["reported"], latest["paid"]),
        "ibnr": ("IBNR", ultimates - reported.latest, selected, latest["reported"]),
        "unpaid": ("Unpaid", ultimates - paid.latest, selected, latest["paid"]),
    }
    columns = [column("origin", "Origin", "text", triangle.origins)]
    for key, (title, values, above, below) in parts.items():
        columns.append(
            column(key, title, "money", values, values.sum()).live(
                [*map("{}-{}".format, above, below), total_of(key, "booked")]
            )
        )
    chart = Chart(
        title="Unpaid, as case reserves and IBNR",
        x="origin",
        y_title="Amount",
        marks=[Mark(kind="bars", y="case"), Mark(kind="bars", y="ibnr")],
    )
    metrics = [
        metric(
            key, f"Booked {title if title.isupper() else title.lower()}", "money", values.sum(), total_of(key, "booked")
        )
        for key, (title, values, *_) in parts.items()
    ]
    return Findings(
        metrics=metrics,
        pages=[Page(tab="Booked", chart=chart, tables=[Table(key="booked", title=chart.title, columns=columns)])],
    )
