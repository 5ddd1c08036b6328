"""What the automatic tariff adds to a GLM's pages."""

import json
from typing import Any

from engine.core.results import Findings, Page, Table, Tool, column, info, metric
from engine.pricing.glm.terms import Interaction, Term


def tariff_findings(glm: Findings, terms: list[Term], two_way_tables: int, glm_recipe: dict[str, Any]) -> Findings:
    """The GLM's own findings, with the size of each table and the recipe that opens the tariff as a GLM."""
    # A one-way table also has its base level.
    sizes = [len(term.labels) if isinstance(term, Interaction) else len(term.labels) + 1 for term in terms]
    columns = [
        column("table", "Table", "text", [" by ".join(term.predictors) for term in terms]),
        column("relativities", "Relativities", "count", sizes, total=sum(sizes)),
        column("recipe", "Recipe", "text", [json.dumps(glm_recipe), *[None] * (len(terms) - 1)]).hidden(),
    ]
    table = Table(key="tariff_tables", title="The tariff's tables", columns=columns)
    tool = Tool(key="apply", label="Edit as a GLM", about="Open this tariff as a new GLM run.")
    return Findings(
        metrics=[
            metric("two_way_tables", "Two-way tables", "count", two_way_tables),
            metric("relativities", "Relativities", "count", sum(sizes)),
            *glm.metrics,
        ],
        pages=[*(page.without_editing() for page in glm.pages), Page(tab="Tables", tables=[table], tools=[tool])],
        notes=[*glm.notes, info("Standard errors and AIC take no account of the search for bands and tables.")],
    )
