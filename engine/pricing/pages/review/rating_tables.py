"""A page for each rating table: current, indicated and selected relativities, of which the selected are typed."""

from collections.abc import Sequence

import numpy as np

from engine.core.errors import listing
from engine.core.results import (
    Address,
    Chart,
    Check,
    Findings,
    Input,
    Mark,
    Metric,
    Note,
    Page,
    Table,
    Tool,
    column,
    info,
    metric,
    ref,
    warning,
)
from engine.pricing.pages.factor_tables import MOST_CHARTED_LEVELS, level_columns
from engine.pricing.pages.review.lapsed import lapsed_findings
from engine.pricing.review.selected import Judgement, SelectedPart
from engine.pricing.tariff.rating import RatingTable
from engine.pricing.tariff.rating_tariff import TariffPart
from engine.pricing.tariff.selecting import Compared, Selection, cell_addresses

TAB = "Rating tables"
OVERVIEW = "All tables"
TABLES = "rating_tables"
BASE_RATES = "base_rates"
MOST_COLUMNS = 40
# The order of more levels than this, such as postcodes, shows nothing, so they are charted by indicated relativity.
MOST_NAMED_LEVELS = 60
# A table whose log relativities lie within this of their mean is shaded only lightly.
LEAST_FULL_SHADE = 0.1
# What an input's address says that it sets.
RELATIVITY = "selected_relativity"
SHARE = "share_moved"
TYPED = (RELATIVITY, SHARE)
# A tool's key is one of these, a colon, and its table.
RESTRICT = "restrict"
BAN = "ban"
FREE = "free"
CLEAR = "clear_table"
TOOLS = (RESTRICT, BAN, FREE, CLEAR)
WHY = ("The reason, for the memorandum (optional)",)


def part_table_key(part: TariffPart, table: RatingTable) -> str:
    """The key by which the workbook's formulas find a table."""
    return f"factors:{part.name}:{table.name}"


def base_rate_cell(position: int) -> str:
    """In a formula, a part's base rate at the level of the risk premium."""
    return ref(BASE_RATES, "risk", position)


def factor_findings(
    parts: Sequence[SelectedPart], selections: Sequence[Selection], form: str, has_current: bool
) -> Findings:
    """The tab of rating tables. `form` is the tariff's, which a selection belongs to."""
    pages = [_overview(parts, form, has_current)]
    tables = [(selected.part, table) for selected in parts for table in selected.tables]
    for position, (part, table) in enumerate(tables):
        pages.append(_table_page(part, table, position, form, has_current))
        shape = table.selected.shape
        if table.is_rated and len(shape) > 1 and shape[1] <= MOST_COLUMNS:
            pages.append(_grid_page(part, table))
    metrics = _factor_changes(parts) if has_current else []
    return Findings(metrics=metrics, pages=pages, checks=_unexplained(parts)) + lapsed_findings(parts, selections, TAB)


def restriction_notes(parts: Sequence[SelectedPart], judgement: Judgement) -> list[Note]:
    """Where a restriction or a ban does more, or less, than its name says."""
    tables = [table for selected in parts for table in selected.tables]
    names = {table.selected.name for table in tables} | {axis.name for table in tables for axis in table.selected.axes}
    notes = []
    if unused := sorted(judgement.banned - names):
        notes.append(info(f"No model rates by {listing(unused)}, and the ban keeps it so."))
    if derived := sorted(judgement.derived & names):
        notes.append(info(f"The tariff leaves out {listing(derived)}, made from a restricted or banned factor."))
    scaled = {
        axis.name for table in tables if table.is_rated or table.current is not None for axis in table.selected.axes
    }
    if flat := sorted(judgement.restricted - scaled):
        notes.append(warning(f"The current tariff does not rate by {listing(flat)}, so restricting keeps it flat."))
    return notes


def _name(part: TariffPart, table: Compared) -> str:
    return f"{part.name}: {table.selected.name}" if part.name else table.selected.name


def _status(table: Compared, has_current: bool) -> str:
    if table.status == "banned":
        return "Left out"
    if table.status == "restricted":
        return "Restricted: typed" if table.typed else "Restricted"
    if not table.is_indicated:
        return "Kept in part" if table.is_rated else "Dropped"
    states = ["new"] if has_current and table.current is None else []
    if _is_all_typed(table):
        states.append("typed")
    else:
        if table.selection.share not in (None, 1):
            states.append("part of the way" if table.selection.share else "not moved")
        if table.typed:
            states.append(f"{len(table.typed):,} typed")
    return ", ".join(states).capitalize() or "Indicated"


def _is_all_typed(table: Compared) -> bool:
    """Whether no cell with exposure is left to follow the indicated relativities."""
    return set(np.flatnonzero(table.exposures).tolist()) <= set(table.typed)


def _factor_changes(parts: Sequence[SelectedPart]) -> list[Metric]:
    """Against the current tariff, over all the parts."""
    tables = [table for selected in parts for table in selected.tables]
    now = [axis.name for table in tables if table.is_rated for axis in table.selected.axes]
    before = [axis.name for table in tables if table.current is not None for axis in table.selected.axes]
    new = [name for name in dict.fromkeys(now) if name not in before]
    dropped = [name for name in dict.fromkeys(before) if name not in now]
    return [
        metric("new_factors", "New factors", "text", listing(new) or None),
        metric("dropped_factors", "Dropped factors", "text", listing(dropped) or None),
    ]


def _address(sets: str, table: Compared, form: str) -> Address:
    return {"sets": sets, "part": table.selection.part, "table": table.selection.table, "form": form}


def _share_input(table: Compared, form: str) -> Input | None:
    if table.status != "free":
        return None
    selection = table.selection
    return Input(
        address=_address(SHARE, table, form),
        changed=selection.share is not None,
        old=1.0,
        reason=selection.share_reason,
        at_least=0,
        at_most=1,
    )


def _share(table: Compared) -> float | None:
    if table.status != "free":
        return None
    return 1.0 if table.selection.share is None else table.selection.share


def _share_in_use(table: Compared) -> float | None:
    return None if _is_all_typed(table) and table.selection.share is None else _share(table)


def _overview(parts: Sequence[SelectedPart], form: str, has_current: bool) -> Page:
    tables = [table for selected in parts for table in selected.tables]
    names = [_name(selected.part, table) for selected in parts for table in selected.tables]
    exposed = [table.selected.relativities[table.exposures > 0].tolist() for table in tables]
    shares = column("share", "Moved to indicated", "percent", map(_share_in_use, tables))
    columns = [
        column("table", "Table", "text", names),
        column("status", "Status", "text", [_status(table, has_current) for table in tables]),
        column("cells", "Cells", "count", [len(table.exposures) for table in tables]),
        column("lowest", "Lowest", "factor", [min(relativities, default=None) for relativities in exposed]),
        column("highest", "Highest", "factor", [max(relativities, default=None) for relativities in exposed]),
        shares.typed(_share_input(table, form) for table in tables),
    ]
    return Page(tab=TAB, name=OVERVIEW, tables=[Table(key=TABLES, title="The tables", columns=columns)])


def _table_page(part: TariffPart, table: Compared, position: int, form: str, has_current: bool) -> Page:
    """`position` is the table's row in the overview, which holds its share in the workbook."""
    selected = table.selected
    columns = [
        *level_columns(selected),
        column("exposure", "Exposure", "money", table.exposures, table.exposures.sum()),
    ]
    current = table.current
    if current is None and has_current:
        current = np.ones(len(table.exposures))
    if current is not None:
        columns.append(column("current", "Current", "factor", current))
    columns.append(column("indicated", "Indicated", "factor", table.indicated))
    relativities = column("relativity", "Selected", "factor", selected.relativities)
    if table.is_rated:
        relativities = relativities.as_input()
    if table.status == "free" and table.selection.share is not None:
        relativities = relativities.live(_moved_formulas(part, table, position, current is not None))
    columns.append(relativities if table.status == "banned" else relativities.typed(_relativity_inputs(table, form)))

    name = _name(part, table)
    state = {"free": "", "restricted": " (restricted)", "banned": " (left out)"}[table.status]
    title = f"{name}{state}"
    if np.isclose(selected.relativities[table.base], 1):
        title += f", with {selected.cell_names[table.base]} as the base"
    tables = [Table(key=part_table_key(part, selected), title=title, columns=columns)]
    if table.status == "free":
        share = column("share", "Share of the way", "percent", [_share(table)]).typed([_share_input(table, form)])
        if _share_in_use(table) is not None:
            share = share.live([ref(TABLES, "share", position)])
        start = column("from", "Move", "text", [f"{'Current' if has_current else 'Flat'} to indicated"])
        tables.append(Table(key=f"share:{part.name}:{selected.name}", title="Part of the way", columns=[start, share]))
    chart = _chart(table, title, current is not None)
    return Page(tab=TAB, name=name, chart=chart, tables=tables, tools=_tools(table), chart_leads=True)


def _moved_formulas(part: TariffPart, table: Compared, position: int, has_current: bool) -> list[str | None]:
    """For the cells that are not typed, and that both tariffs have."""
    key = part_table_key(part, table.selected)
    is_in_both = ~np.isnan(table.indicated if table.current is None else table.indicated * table.current)
    formulas: list[str | None] = []
    for row, is_moved in enumerate(is_in_both):
        current = ref(key, "current", row) if has_current else "1"
        moved = f"{current}+{ref(TABLES, 'share', position)}*({ref(key, 'indicated', row)}-{current})"
        formulas.append(moved if is_moved and row not in table.typed else None)
    return formulas


def _grid_page(part: TariffPart, compared: Compared) -> Page:
    """A two-way table as it is read, shaded."""
    table = compared.selected
    down, across = table.axes
    relativities = table.relativities.reshape(table.shape)
    columns = [column("level_0", f"{down.name} \\ {across.name}", "text", down.levels)]
    columns += [column(f"across_{at}", level, "factor", relativities[:, at]) for at, level in enumerate(across.levels)]
    logs = np.log(relativities) - np.log(relativities).mean()
    # The column of labels has no shade.
    heat = np.pad(logs / max(np.abs(logs).max(), LEAST_FULL_SHADE), ((0, 0), (1, 0)))
    name = f"{_name(part, compared)}, as a grid"
    grid = Table(key=f"across:{part.name}:{table.name}", title=name, columns=columns, heat=heat.tolist())
    return Page(tab=TAB, name=name, tables=[grid])


def _chart(compared: Compared, title: str, has_current: bool) -> Chart | None:
    table = compared.selected
    if len(table.axes) > 1 or len(table.relativities) > MOST_CHARTED_LEVELS:
        return None
    is_banded = table.axes[0].is_banded
    has_spread = np.ptp(compared.indicated) > 0
    if not is_banded and len(table.relativities) > MOST_NAMED_LEVELS and has_spread:
        marks = [Mark(kind="points", y="relativity")]
        if has_current:
            marks.append(Mark(kind="points", y="current", palette_place=2))
        return Chart(title=title, x="indicated", y_title="Relativity", marks=marks)
    marks = [
        Mark(kind="bars", y="exposure", backdrop=True),
        Mark(kind="line" if is_banded else "points", y="relativity"),
        Mark(kind="crosses", y="indicated"),
    ]
    if has_current:
        marks.append(Mark(kind="dashed" if is_banded else "rings", y="current"))
    return Chart(title=title, x="level_0", y_title="Relativity", marks=marks)


def _relativity_inputs(table: Compared, form: str) -> list[Input]:
    cells = cell_addresses(table.selected.axes)
    address = _address(RELATIVITY, table, form) | {"base": cells[table.base], "has_base": table.has_its_base}
    inputs = []
    for row, (cell, automatic) in enumerate(zip(cells, table.automatic.tolist(), strict=True)):
        reason = table.selection.reasons.get(table.typed.get(row, ""), "")
        inputs.append(
            Input(address=address | {"cell": cell}, changed=row in table.typed, old=automatic, reason=reason, above=0)
        )
    return inputs


def _tools(table: Compared) -> list[Tool]:
    name = table.selected.name
    is_one_way = len(table.selected.axes) == 1
    # Free takes the place of the button that it undoes, so that no other comes under the mouse.
    free = Tool(key=f"{FREE}:{name}", label="Free", about="Go back to the indicated relativities.")
    tools = []
    if table.status == "restricted" and is_one_way:
        tools.append(free)
    elif is_one_way:
        about = "Keep the current relativities, or with none the selected, and refit the other tables around them."
        tools.append(Tool(key=f"{RESTRICT}:{name}", label="Restrict…", about=about, asks=WHY))
    if table.status == "free" or (table.status == "restricted" and is_one_way):
        about = "Leave this out of the tariff, and refit the rest."
        tools.append(Tool(key=f"{BAN}:{name}", label="Ban…", about=about, asks=WHY))
    elif table.is_banned_by_name:
        tools.append(free)
    is_only_scale = table.status == "restricted" and table.current is None
    if (table.typed or table.selection.share is not None) and table.status != "banned" and not is_only_scale:
        tools.append(Tool(key=f"{CLEAR}:{name}", label="Clear", about="Remove what was typed in this table."))
    return tools


def part_shown(page: Page) -> str:
    """The part that the selections on a table's page are stored under."""
    return str(page.tables[0]["relativity"].inputs[0].address["part"])


def scale_to_hold(page: Page) -> list[Selection]:
    """With no current tariff, a factor is restricted to the relativities that its page shows."""
    table = page.tables[0]
    selected = table["relativity"]
    if table.has("current"):
        return []
    if selected.inputs:
        cells = [field.address["cell"] for field in selected.inputs.values()]
    else:
        cells = table["level_0"].values
        selected = table["indicated"]
    scale = {cell: value for cell, value in zip(cells, selected.values, strict=True) if value}
    return [Selection(table=table["level_0"].title).but(relativities=scale)]


def _unexplained(parts: Sequence[SelectedPart]) -> list[Check]:
    """One reason in a table speaks for all of it."""
    names = []
    for selected in parts:
        for table in selected.tables:
            selection = table.selection
            is_moved = table.status == "free" and selection.share is not None
            if (table.typed and not selection.reasons) or (is_moved and not selection.share_reason):
                names.append(_name(selected.part, table))
    if not names:
        return []
    title = f"No reason is given for the selections in {listing(names, 2)}"
    evidence = "A reviewer needs one for each table, beside a changed cell."
    return [Check(id="no_selection_reason", title=title, evidence=evidence, tab=TAB, page=names[0])]
