"""The expense exhibit, and the data that it is made from."""

import numpy as np

from engine.core.results import Meaning, Page, Table, column, ref
from engine.pricing.indication.expenses import ExpenseExhibit
from engine.pricing.pages.indication.cells import EXPENSES, data_grid, in_rows, summed, typed_by_key, unless_typed
from engine.pricing.review.indication.options import IndicationOptions

TAB = "Expenses"
EXHIBIT_PAGE = "Provisions"
DATA_PAGE = "Expense data"
DATA_PARTS: dict[str, tuple[str, Meaning]] = {
    "category": ("Category", "text"),
    "year": ("Year", "text"),
    "expense": ("Expense", "money"),
    "premium": ("Premium", "money"),
}


def expense_pages(exhibit: ExpenseExhibit | None, options: IndicationOptions) -> list[Page]:
    """The grid stays the first page, so that the analyst keeps their place as the exhibit appears."""
    title = "Each category's expenses by year, with the written or earned premium that they go with"
    grid = data_grid(options, "expense_data", title, DATA_PARTS)
    ratios: list[float | None] = [None] * grid.rows
    formulas: list[str | None] = [None] * grid.rows
    for row, data in enumerate(options.expense_data):
        if data.expense is not None and data.premium:
            ratios[row] = data.expense / data.premium
            formulas[row] = f"{ref(grid.key, 'expense', row)}/{ref(grid.key, 'premium', row)}"
    by_year = column("ratio", "Ratio", "percent", ratios).live(formulas)
    pages = [Page(tab=TAB, name=DATA_PAGE, tables=[grid.model_copy(update={"columns": [*grid.columns, by_year]})])]
    if exhibit:
        pages.append(Page(tab=TAB, name=EXHIBIT_PAGE, tables=[_provisions_table(exhibit, options, grid.key)]))
    return pages


def _provisions_table(exhibit: ExpenseExhibit, options: IndicationOptions, grid: str) -> Table:
    categories = exhibit.categories

    def over_years(part: str) -> list[str]:
        """SUMIF would read a * or a < in a category's name as a pattern."""
        sums = []
        for category in categories:
            rows = [row for row, data in enumerate(options.expense_data) if data.is_whole and data.category == category]
            sums.append("+".join(ref(grid, part, row) for row in rows))
        return sums

    selected = typed_by_key(options, "selected_expenses", categories, exhibit.average)
    fixed_shares = typed_by_key(options, "fixed_shares", categories, np.zeros(len(categories)))
    averages = unless_typed(selected, in_rows(EXPENSES, "{average}", len(categories)))
    columns = [
        column("category", "Category", "text", categories),
        column("expense", "Expenses", "money", exhibit.expense).live(over_years("expense")),
        column("premium", "Premium", "money", exhibit.premium).live(over_years("premium")),
        summed(EXPENSES, "average", "Average ratio", "percent", exhibit.average, "{expense}/{premium}"),
        column("selected", "Selected", "percent", exhibit.selected, exhibit.selected.sum())
        .typed(selected)
        .live([*averages, f"SUM({ref(EXPENSES, 'selected')})"]),
        column("fixed_share", "Share that is fixed", "percent", exhibit.fixed_share).typed(fixed_shares),
        summed(EXPENSES, "fixed", "Fixed", "percent", exhibit.fixed, "{selected}*{fixed_share}"),
        summed(EXPENSES, "variable", "Variable", "percent", exhibit.variable, "{selected}*(1-{fixed_share})"),
    ]
    return Table(key=EXPENSES, title="Expense provisions, as shares of premium", columns=columns)
