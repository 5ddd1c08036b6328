"""The fields that say how a triangle is read. The recipe form and the opened triangle offer the same ones."""

import re
from collections.abc import Collection
from typing import Any

from engine.core.recipe import REINSURANCE_ROLES, Data, Roles, Source
from engine.data.dataset import Dataset
from engine.data.triangle_roles import CEDED, NET
from engine.reading.names import says
from engine.reading.periods import MONTH_NAMES
from gui.forms.column_list import ColumnList
from gui.forms.fields import AUTOMATIC, NONE, Fields, choice
from gui.forms.schema import settings_in
from gui.forms.typed_fields import add_typed

MAIN_ROLES = ("origin", "age", "value", "premium")
OTHER_ROLES = ("reported", "case", "count", "closed", "open", "claim", "recoveries")
COLUMN_ROLES = (*MAIN_ROLES, *OTHER_ROLES, *REINSURANCE_ROLES)
# Every setting under [data] that is about neither the file nor a portfolio.
SETTINGS = tuple(name for name in Data.model_fields if name not in {*Source.model_fields, "categorical", "base_levels"})
MAIN_SETTINGS = ("cumulative", "basis", "valuation")
BY_CLAIM_SETTINGS = ("large_claim", "retention", "limit")
# In transactions and snapshots, the column that gives the age holds dates.
AGE_TITLE = "Age or date"
GRAINS = ("grain", "age_grain")
YEAR_ENDS: dict[Any, str] = {None: AUTOMATIC} | dict(enumerate(map(str.capitalize, MONTH_NAMES), 1))


def add_roles(group: Fields, dataset: Dataset, roles: Roles, *names: str) -> None:
    """For each of these roles, a list of the columns."""
    columns: dict[Any, str] = {None: NONE} | {name: name for name in dataset.names}
    for name in names:
        role = settings_in(Roles)[name]
        title = AGE_TITLE if name == "age" else role.title
        group.add(name, title, role.about, choice(columns, getattr(roles, name)))


def add_role_list(group: Fields, name: str, columns: ColumnList) -> None:
    """For a role that several columns may have."""
    role = settings_in(Roles)[name]
    group.add(name, columns.accessibleName(), role.about, columns.as_field())


def add_triangle_fields(
    main: Fields, other: Fields, dataset: Dataset, data: Data, roles: Roles, also_main: Collection[str] = ()
) -> ColumnList | None:
    """Those that are often needed go in `main`. Gives the list of segments, which a grid does not have."""
    segments = None
    if not dataset.is_grid:
        add_roles(main, dataset, roles, *MAIN_ROLES)
        add_roles(other, dataset, roles, *OTHER_ROLES)
        names_reinsurance = any(says(name, f"{CEDED}|{NET}") for name in dataset.names)
        if names_reinsurance or any(getattr(roles, role) for role in REINSURANCE_ROLES):
            add_roles(other, dataset, roles, *REINSURANCE_ROLES)
        segments = ColumnList(dataset.names, roles.segment, "Segments", most_rows=8)
        add_role_list(main, "segment", segments)
    has_dates = any(dataset.is_date(name) for name in dataset.names)
    for name in SETTINGS:
        value = getattr(data, name)
        is_main = name in (*MAIN_SETTINGS, *also_main) or value is not None or (has_dates and name in GRAINS)
        group = main if is_main else other
        if name == "year_end":
            group.add(name, "Year ends in", "The last month of a fiscal year.", choice(YEAR_ENDS, value))
        else:
            add_typed(group, settings_in(Data)[name], value)
    return segments


def without_recipe_keys(message: str, has_buttons: bool) -> str:
    """How a recipe file would give the answer is of no use in the window."""
    sentences = re.split(r"(?<=\.) (?=[A-Z])", re.sub(r" \([^()]*`[^()]*\)", "", message))
    kept = [sentence for sentence in sentences if not (has_buttons and "`" in sentence)]
    return " ".join(kept or sentences).replace(" under [data]", "").replace("`", "")
