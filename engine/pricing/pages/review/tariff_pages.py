"""The tariff as a whole: its base rates, how closely it follows the risk premium, and all of it in one list."""

from collections.abc import Sequence
from dataclasses import dataclass

from engine.core.errors import listing
from engine.core.results import Findings, Page, Table, Tool, column, metric, ref
from engine.pricing.pages.review.charged import TAB
from engine.pricing.pages.review.rating_tables import BASE_RATES, part_table_key
from engine.pricing.pages.review.versions import KEEP
from engine.pricing.review.selected import SelectedPart
from engine.pricing.review.tariff_list import Line, line_of, lines_of
from engine.pricing.tariff.indicating import Accuracy
from engine.pricing.tariff.rating_tariff import RatingTariff
from engine.reading.tariff_lines import FIXED, MINIMUM
from engine.reading.tariffs import HEADER

LIST = "tariff_list"
LIST_TITLE = "The tariff as charged, before any cap. Base rates and any fixed expense are amounts, grossed up"
LIST_KEYS = ("part", "factor", "level_0", "second_factor", "level_1", "relativity")
# A tool's key is this, a colon, and the form that it changes to.
FORM = "tariff_form"
TO_ONE_SET = Tool(
    key=f"{FORM}:one_set", label="Share the tables", about="Fit one set to the perils that are sold together."
)
TO_PERILS = Tool(key=f"{FORM}:by_peril", label="Rate by peril", about="Give each peril its own tables.")


@dataclass(frozen=True)
class Forms:
    """The tariff's form, and how closely it follows the risk premium at each stage."""

    chosen: str
    is_automatic: bool
    # None where the perils cannot share tables, or there is only one.
    one_set: Accuracy | None
    by_peril: Accuracy
    # None where no factor is restricted or banned.
    restricted: Accuracy | None
    selected: Accuracy
    # The names of the parts that the two forms have in common.
    in_both: set[str]


@dataclass(frozen=True)
class Loading:
    """The workbook's formulas for what turns the tables into the premium that is charged."""

    factor: str
    fixed: str
    minimum: str


def tariff_findings(
    tariff: RatingTariff,
    final: RatingTariff,
    parts: Sequence[SelectedPart],
    forms: Forms,
    loading: Loading,
    version_name: str,
) -> Findings:
    """`tariff` is at the level of the risk premium, and `final` is as it is charged."""
    tools = []
    if forms.one_set:
        other_form = TO_ONE_SET if forms.chosen == "by_peril" else TO_PERILS
        tools.append(other_form.model_copy(update={"confirms": _selections_at_stake(parts, forms)}))
    tables = [_accuracy(forms, len(parts)), _base_rates(tariff, final, parts, loading)]
    form = (
        "One set of tables" if len(parts) == 1 else f"Tables for each of {listing(part.name for part in tariff.parts)}"
    )
    if forms.is_automatic and forms.one_set:
        form += ", chosen automatically"
    return Findings(
        metrics=[metric("tariff_error", "Tables' mean gap from the risk premium", "percent", forms.selected.error)],
        pages=[
            Page(tab=TAB, name="Base rates and accuracy", tables=tables, tools=tools),
            Page(
                tab=TAB,
                name="In full",
                tables=[_list(final, loading)],
                tools=[KEEP.model_copy(update={"suggests": version_name})],
            ),
        ],
        assumptions=[("Form of the tariff", form)],
    )


def _selections_at_stake(parts: Sequence[SelectedPart], forms: Forms) -> str:
    """The question to ask before a change of form, if tables that the other form lacks have selections."""
    names = [
        f"{selected.part.name} {table.selected.name}".strip()
        for selected in parts
        for table in selected.tables
        if selected.part.name not in forms.in_both and table.status == "free"
        if table.typed or table.selection.share is not None
    ]
    if not names:
        return ""
    return (
        f"What you selected in {listing(names)} will not apply, as the other form has no such table. It is listed "
        "under Lapsed selections, and applies again if you change back. Go on?"
    )


def _accuracy(forms: Forms, parts: int) -> Table:
    selected = "As selected"
    if forms.one_set:
        selected += ", by peril" if forms.chosen == "by_peril" else ", with tables shared"
    stages = {
        "Indicated, by peril" if forms.one_set or parts > 1 else "Indicated": forms.by_peril,
        "Indicated, with tables shared": forms.one_set,
        "With factors restricted or banned": forms.restricted,
        selected: forms.selected,
    }
    shown = {name: stage for name, stage in stages.items() if stage}
    columns = [
        column("stage", "Tariff", "text", list(shown)),
        column("error", "Mean gap", "percent", [stage.error for stage in shown.values()]),
        column("within_5", "Policies within 5%", "percent", [stage.within_5 for stage in shown.values()]),
        column("tables", "Tables", "count", [stage.tables for stage in shown.values()]),
        column("cells", "Cells", "count", [stage.cells for stage in shown.values()]),
    ]
    return Table(key="tariff_accuracy", title="The tables against the risk premium, policy by policy", columns=columns)


def _base_rates(tariff: RatingTariff, final: RatingTariff, parts: Sequence[SelectedPart], loading: Loading) -> Table:
    charged = column("charged", "Charged", "money", [part.scorer.base_rate for part in final.parts])
    charged = charged.live(f"{ref(BASE_RATES, 'risk', at)}*({loading.factor})" for at in range(len(parts)))
    columns = [
        column("part", "Perils", "text", [listing(selected.perils) for selected in parts]),
        column("risk", "For the claims", "money", [part.scorer.base_rate for part in tariff.parts]).as_input(),
        charged,
    ]
    current = [selected.current_base_rate for selected in parts]
    if any(current):
        columns.append(column("current", "Current, at the same bases", "money", current))
    if tariff.covers:
        columns.append(column("cover", "Where above zero", "text", [part.cover for part in tariff.parts]))
    return Table(key=BASE_RATES, title="Base rates, for a year", columns=columns)


def _list(final: RatingTariff, loading: Loading) -> Table:
    """In the workbook it follows the tables and the loadings."""
    lines = lines_of(final)
    amounts = {FIXED: loading.fixed, MINIMUM: loading.minimum}
    formulas = [amounts[line.factors[0]] for line in lines if line.factors[0] in amounts]
    for at, part in enumerate(final.parts):
        formulas.append(ref(BASE_RATES, "charged", at))
        for table in part.scorer.tables:
            key = part_table_key(part, table)
            formulas += [ref(key, "relativity", row) for row in range(len(table.relativities))]
    *texts, values = zip(*(line.row for line in lines), strict=True)
    columns = [column(key, title, "text", cells) for key, title, cells in zip(LIST_KEYS, HEADER, texts, strict=False)]
    # The workbook keeps every column, so that the list is always read back in the same way.
    columns = [texts if any(texts.values) else texts.hidden() for texts in columns]
    columns.append(column(LIST_KEYS[-1], HEADER[-1], "factor", values).live(formulas))
    return Table(key=LIST, title=LIST_TITLE, columns=columns)


def listed_lines(table: Table) -> list[Line]:
    """The tariff that the list shows."""
    rows = zip(*(table[key].values for key in LIST_KEYS), strict=True)
    return [line_of([str(text or "") for text in row[:-1]], float(row[-1] or 0)) for row in rows]
