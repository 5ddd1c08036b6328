"""A model of very many predictors in a workbook or report: charts of those that matter, and one table of the rest."""

from engine.core.results import PART, REFERENCE, Cell, Column, Findings, Page, Table, column
from engine.pricing.pages.actual_expected import FACTOR_KEYS, MANY_PREDICTORS, drawn
from engine.pricing.pages.linear import RELATIVITIES_KEY


def with_fewer_charts(findings: Findings) -> Findings:
    """With every page drawn. In a tab with pages for many predictors, the less important share the last page."""
    findings = findings.model_copy(update={"pages": [drawn(page) for page in findings.pages]})
    tables = {table.key: table for page in findings.pages for table in page.tables}
    if "importance" not in tables or tables["importance"].rows <= MANY_PREDICTORS:
        return findings
    minor_predictors = set(tables["importance"]["predictor"].values[MANY_PREDICTORS:])
    checked = {(check.tab, check.page) for check in findings.checks}
    formulas = [metric.formula for metric in findings.metrics]
    formulas += [formula or "" for table in tables.values() for part in table.columns for formula in part.formulas]
    referred_to = {piece.partition(PART)[0] for formula in formulas for piece in formula.split(REFERENCE)[1::2]}

    def is_minor(page: Page) -> bool:
        table = page.tables[0]
        if not table.key.startswith((*FACTOR_KEYS, RELATIVITIES_KEY)) or not _is_plain(page):
            return False
        is_needed = (page.tab, page.name) in checked or table.key in referred_to
        return table.key.partition(":")[2] in minor_predictors and not is_needed

    pages = []
    for tab, of_tab in findings.tabs().items():
        pages += [page for page in of_tab if not is_minor(page)]
        if minor := [page for page in of_tab if is_minor(page)]:
            pages.append(Page(tab=tab, name="Other predictors", tables=[_one_table(minor)]))
    return findings.model_copy(update={"pages": pages})


def _is_plain(page: Page) -> bool:
    """Whether it is one charted table of values, with nothing that the analyst typed."""
    if page.chart is None or len(page.filled_tables) > 1:
        return False
    columns = page.tables[0].columns
    is_typed = any(field.changed for part in columns for field in part.inputs.values())
    return not is_typed and not any(part.formulas for part in columns)


def _one_table(pages: list[Page]) -> Table:
    """Their tables, one under another. A column that a page lacks is blank in its rows."""
    tables = [page.tables[0] for page in pages]
    by_key = [{part.key: part for part in table.shown_columns} for table in tables]
    kinds: dict[str, Column] = {}
    for parts in by_key:
        kinds |= parts
    names = [page.name for page in pages for _ in range(page.tables[0].rows)]
    columns = [column("predictor", "Predictor", "text", names)]
    for key, kind in kinds.items():
        values: list[Cell] = []
        for table, parts in zip(tables, by_key, strict=True):
            values += parts[key].values if key in parts else [None] * table.rows
        heading = "Level" if key == "level" else kind.title
        columns.append(Column(key=key, title=heading, meaning=kind.meaning, values=values))
    title = f"The predictors after the {MANY_PREDICTORS} most important"
    return Table(key=f"other_predictors:{pages[0].tab}", title=title, columns=columns)
