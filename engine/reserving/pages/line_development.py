"""A line's Development tab: the sheet of each measure, with its factors and tail curve as further pages."""

from engine.core.results import Page, Table
from engine.reserving.close.line_patterns import FollowingTail
from engine.reserving.methods.development import Development
from engine.reserving.methods.frequency_severity import FrequencySeverityFit
from engine.reserving.pages.booking import TAB as ULTIMATES_TAB
from engine.reserving.pages.factors import factor_pages
from engine.reserving.pages.formulas import to_ultimate_ref
from engine.reserving.pages.frequency_severity import completed_pages, summary_page
from engine.reserving.pages.link_ratios import TAB, sheet_layout
from engine.reserving.pages.selection_rows import SELECTED


def development_pages(developments: list[Development], following: FollowingTail | None) -> list[Page]:
    """The sheets that are typed into come first. `following` is how the paired tail moves with the main one."""
    sheets = []
    further = []
    for development in developments:
        sheet, *others = factor_pages(development)
        if following and development is not developments[0]:
            table = _with_following_tail(sheet.tables[0], development, developments[0], following)
            sheet = sheet.model_copy(update={"tables": [table, *sheet.tables[1:]]})
        sheets.append(sheet)
        further += [_folded(page) for page in others]
    return [*sheets, *further]


def count_pages(fit: FrequencySeverityFit) -> list[Page]:
    """The sheets of the frequency-severity column. Its completed triangles stay with the others."""
    summary = summary_page(fit).model_copy(update={"tab": ULTIMATES_TAB, "name": "Counts and severity"})
    return [*development_pages([*fit.counts, fit.severity], following=None), summary, *completed_pages(fit)]


def _folded(page: Page) -> Page:
    return page.model_copy(update={"tab": TAB, "name": f"{page.name} {page.tab.lower()}"})


def _with_following_tail(table: Table, paired: Development, main: Development, following: FollowingTail) -> Table:
    """`FollowingTail.beside` for the workbook, unless the analyst has typed this tail or blended it."""
    layout = sheet_layout(paired)
    row = layout.row(SELECTED)
    tail = table[layout.columns[-1]]
    formulas = [*tail.formulas, *[None] * (table.rows - len(tail.formulas))]
    if paired.choices.typed_tail or formulas[row]:
        return table
    main_tail = to_ultimate_ref(main.triangle, len(main.factors))
    formula = f"MAX({main_tail}*{following.multiple!r},{following.at_least!r})"
    decimals = paired.choices.decimals
    formulas[row] = formula if decimals is None else f"ROUND({formula},{decimals})"
    columns = [tail.live(formulas) if column is tail else column for column in table.columns]
    return table.model_copy(update={"columns": columns})
