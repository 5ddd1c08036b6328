"""Every layout in one form: each row of a table, or cell of a grid, gets a segment, an origin and a valuation."""

from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd

from engine.core.arrays import Array
from engine.core.errors import InputError, Question, counted
from engine.core.recipe import Data, Roles
from engine.data.building.account import Account
from engine.data.building.ages import NumberedAges, age_scale, with_whole_last_step
from engine.data.building.moments import Moments, read_moments, unreadable, used_levels
from engine.data.building.origins import Origins, origins_of
from engine.data.calendar import GRAIN_MONTHS, distinct_months, end_of_month, last_day, period_name, usual_spacing
from engine.data.dataset import Dataset
from engine.reading.ages import age_unit, parse_ages
from engine.reading.grids.figures import ORIGIN, PREMIUM, SEGMENT, headings
from engine.reading.periods import stated_valuation


@dataclass(frozen=True)
class Placed:
    """The arrays have an entry for each row."""

    values: Array
    origins: Origins
    # The month's end at or after the row's date, in the calendar's months.
    valuations: Array
    # Places in `keys`, which holds each segment's labels.
    segments: Array
    keys: list[tuple[str, ...]]
    # The file's own number for each age in months.
    age_labels: dict[int, float] = field(default_factory=dict)
    # Only where the rows are dated on any day, and not at the ends of periods.
    days: Array | None = None
    # Whether the valuations were dates or months, which leave no room for a short last period.
    exact: bool = False


def unstacked(grid: Dataset) -> tuple[Dataset, Roles]:
    """A grid as a long table, with a row for each cell."""
    grid.check_trusted(ORIGIN)
    names = headings(grid.frame)
    rows, columns = np.indices((len(grid.frame), len(names))).reshape(2, -1)
    frame = grid.frame.drop(columns=names).take(rows).reset_index(drop=True)
    frame["Heading"] = pd.Categorical.from_codes(columns, pd.Index(names))
    frame["Figure"] = grid.frame[names].to_numpy(float).ravel()
    roles = Roles(
        origin=ORIGIN,
        age="Heading",
        value="Figure",
        premium=PREMIUM if PREMIUM in frame else None,
        segment=(SEGMENT,) if SEGMENT in frame else (),
    )
    return replace(grid, frame=frame, file_rows=grid.file_rows[rows]), roles


def place_rows(dataset: Dataset, data: Data, roles: Roles, account: Account) -> Placed:
    """Each row's segment, origin and valuation, however the file gives them."""
    if not (roles.origin and roles.age and roles.value):
        role = next(role for role in ("origin", "age", "value") if not getattr(roles, role))
        raise InputError(
            f"No triangle was found in {dataset.name}. A grid needs origins down its side and ages along its top. "
            f"For a long table, choose the {role} column.",
            role,
        )
    values = dataset.numbers(roles.value, "value")
    if np.isnan(values).all():
        raise InputError(f"{dataset.name} has no figures to make a triangle of. Check the file.", "value")
    losses = read_moments(dataset, roles.origin, "origin", data.year_end)
    unread = np.isnan(losses.starts) | ((losses.lengths == 0) & losses.lengths.any())
    if unread.any():
        what = "a date, or a period such as 2019, 2019Q3 or Jul-19"
        raise unreadable(dataset, roles.origin, unread[losses.codes], what, "origin")
    origins = origins_of(losses, data.year_end)
    segments, keys = _segments(dataset, roles)
    placed = Placed(values, origins, origins.starts, segments, keys)
    numbered = _numbered_ages(dataset, roles.age)
    if numbered is None:
        placed = _with_dates(placed, losses, dataset, roles.age, data, account)
    elif origins.from_loss_dates:
        placed = _with_claim_ages(placed, numbered, roles.age, data, account)
    else:
        short = _with_short_last_age(placed, numbered, roles.age, data, account)
        placed = short or _with_ages(placed, numbered, roles.age, data, account)
    data = _as_titled(placed, dataset.title, data, account)
    return _with_short_diagonal(_in_grain(_moored(placed, data), data), data, account)


def _as_titled(placed: Placed, title: str, data: Data, account: Account) -> Data:
    """A title such as "as at 30 June 2025" dates a latest diagonal whose labels leave room for it."""
    stated = None if data.valuation or placed.exact or not placed.origins.dated else stated_valuation(title)
    if stated is None:
        return data
    latest = placed.valuations[~np.isnan(placed.values)].max()
    if 0 <= latest - stated.end < 12 or (placed.origins.adrift and abs(latest - stated.end) < 12):
        return data.but(valuation=last_day(stated.end))
    account.warn(
        f"The title says {last_day(stated.end)}, but the labels put the latest diagonal at {last_day(latest)}."
    )
    return data


def _segments(dataset: Dataset, roles: Roles) -> tuple[Array, list[tuple[str, ...]]]:
    codes = np.zeros(len(dataset.frame), np.intp)
    keys: list[tuple[str, ...]] = [()]
    for name in roles.segment:
        column, levels = used_levels(dataset, name, "segment")
        if len(keys) == 1:
            distinct = np.arange(len(levels))
            codes = column.astype(np.intp)
        else:
            codes, distinct = pd.factorize(codes * len(levels) + column, sort=True)
        earlier, added = np.divmod(distinct, len(levels))
        keys = [(*keys[key], levels[level]) for key, level in zip(earlier.tolist(), added.tolist(), strict=True)]
    return codes, keys


def _numbered_ages(dataset: Dataset, name: str) -> NumberedAges | None:
    """The ages, unless the column holds dates or calendar periods."""
    dataset.check_trusted(name, "age")
    if dataset.is_date(name):
        return None
    codes, labels = used_levels(dataset, name, "age")
    ages = np.array(parse_ages(labels), float)
    if np.isnan(ages).mean() > 0.5:
        return None
    if np.isnan(ages).any():
        raise unreadable(dataset, name, np.isnan(ages)[codes], "an age such as 12 or 1", "age")
    return NumberedAges(ages, codes, age_unit(labels))


def _with_ages(placed: Placed, numbered: NumberedAges, name: str, data: Data, account: Account) -> Placed:
    ages = numbered.ages
    codes = numbered.codes
    origins = placed.origins
    seen = ~np.isnan(placed.values)
    if not origins.dated and _are_calendar_numbers(origins.starts[seen] // origins.length, ages[codes[seen]]):
        account.chose("Ages as read", "calendar periods, numbered as the origins are")
        return replace(placed, valuations=((ages[codes] + 1) * origins.length).astype(np.int32))
    # Zeros may stand for the future, which would hide the diagonal.
    if placed.values[seen].any():
        seen &= placed.values != 0
    scale = age_scale(numbered, seen, origins, name, data)
    if not origins.dated:
        origins = origins.lengthened(scale.origin_months)
    account.chose("Ages as read", scale.meaning)
    labels = dict(zip(scale.months.tolist(), ages.tolist(), strict=True))
    return replace(placed, origins=origins, valuations=origins.starts + scale.months[codes], age_labels=labels)


def _with_short_last_age(
    placed: Placed, numbered: NumberedAges, name: str, data: Data, account: Account
) -> Placed | None:
    """Under headings 12, 24, 36, 42 the oldest origin is 42 months old, so the whole latest diagonal is 6 short."""
    even = with_whole_last_step(numbered)
    if even is None:
        return None
    whole = _with_ages(placed, even, name, data, account)
    if len(whole.age_labels) < 2 or data.first_age not in (None, even.ages.min()):
        return None
    before_last, last = sorted(whole.age_labels)[-2:]
    months_per_unit = (last - before_last) / (whole.age_labels[last] - whole.age_labels[before_last])
    months_short = round((even.ages.max() - numbered.ages.max()) * months_per_unit)
    at_last_age = (np.nan_to_num(placed.values) != 0) & (numbered.ages[numbered.codes] == numbered.ages.max())
    latest = whole.valuations[np.nan_to_num(placed.values) != 0].max(initial=0)
    if not months_short or not at_last_age.any() or (whole.valuations[at_last_age] != latest).any():
        return None
    account.tell(
        f"The last age is {numbered.ages.max():g}, so the latest diagonal is {counted(months_short, 'month')} short "
        "of a whole period."
    )
    valuations = np.where(whole.valuations >= latest, whole.valuations - months_short, whole.valuations)
    return replace(whole, valuations=valuations, age_labels={})


def _with_claim_ages(placed: Placed, numbered: NumberedAges, name: str, data: Data, account: Account) -> Placed:
    """Ages run from the origin's start, unless that dates a figure before its loss. Then they run from the loss."""
    by_origin = _with_ages(_in_grain(placed, data), numbered, name, data, account)
    if (by_origin.valuations > placed.origins.starts).all():
        return by_origin
    step = int(np.gcd.reduce([12, *np.diff(sorted(by_origin.age_labels))]))
    losses = replace(placed, origins=placed.origins.grouped(step, data.year_end))
    by_loss = _with_ages(losses, numbered, name, data, account)
    account.chose("Ages as read", f"{account.understood['Ages as read']}, from each claim's date of loss")
    return replace(by_loss, age_labels={}, exact=True)


def _are_calendar_numbers(origins: Array, ages: Array) -> bool:
    """Whether origin 3 has 'ages' 3, 4, 5, so that the triangle leans to the right."""
    newest = origins == origins.max()
    leans = (ages >= origins).all() and ages[newest].min() == origins.max() and ages.min() == origins.min()
    return bool(leans and origins.max() > origins.min())


def _moored(placed: Placed, data: Data) -> Placed:
    """Fiscal years with only ages beside them have no known date, unless the valuation date ends the latest one."""
    if not placed.origins.adrift:
        return placed
    if data.valuation is None:
        return replace(placed, origins=replace(placed.origins, dated=False))
    latest = placed.valuations[~np.isnan(placed.values)].max()
    shift = int(end_of_month(data.valuation) - latest)
    if abs(shift) >= 12:
        raise _ask_year_end()
    return replace(placed, origins=placed.origins.shifted(shift), valuations=placed.valuations + shift)


def _ask_year_end() -> InputError:
    return InputError(
        "The origins are fiscal years. Say in which month they end (such as `year_end = 6` under [data]).", "year_end"
    )


def _with_dates(placed: Placed, losses: Moments, dataset: Dataset, name: str, data: Data, account: Account) -> Placed:
    moments = read_moments(dataset, name, "age", data.year_end)
    unread = np.isnan(moments.starts) | (moments.lengths == 0)
    if unread.any():
        raise unreadable(dataset, name, unread[moments.codes], "an age, a date or a calendar period", "age")
    origins = placed.origins
    if not origins.dated:
        raise InputError(
            f"Column '{name}' holds dates, but the origins are only numbered. Give the origins as years or dates.",
            "origin",
        )
    exact = bool(moments.lengths.max() == 1)
    any_day = moments.fall_on_any_day
    ends = moments.starts + moments.lengths
    valuations = ends.astype(np.int32)[moments.codes]
    if exact and not any_day:
        valuations = _period_ends(valuations, moments, origins, placed.values)
    placed = replace(placed, valuations=valuations, exact=exact, days=moments.days[moments.codes] if any_day else None)
    if origins.adrift and not moments.fiscal and moments.lengths.min() < 12:
        placed = _with_fiscal_origins(placed, account)
    # A right-leaning grid, once unstacked, has empty cells before each origin begins.
    early = placed.valuations <= placed.origins.starts
    if any_day and losses.are_dates and origins.from_loss_dates:
        early |= moments.days[moments.codes] < losses.days[losses.codes]
    if early.any():
        faulty = early & (np.nan_to_num(placed.values) != 0)
        if faulty.any():
            raise unreadable(dataset, name, faulty, "on or after the row's origin", "age")
        placed = replace(placed, valuations=np.maximum(placed.valuations, placed.origins.starts))
    kind = "dates" if moments.are_dates else f"calendar {period_name(moments.lengths.max())}s"
    account.chose("Ages as read", kind)
    return placed


def _period_ends(valuations: Array, moments: Moments, origins: Origins, values: Array) -> Array:
    """1 January may name the year that it opens, or the valuation made the night before."""
    spacing = usual_spacing(distinct_months(valuations))
    opens_quarters = moments.are_dates and moments.open_months and not (moments.starts % 3).any()
    if spacing == 1 or not opens_quarters:
        return valuations
    first_days = valuations - 1
    # Blanks and zeros may stand before an origin begins.
    if ((first_days <= origins.starts) & (np.abs(values) > 0)).any():
        return np.asarray(first_days + spacing)
    return first_days


def _with_fiscal_origins(placed: Placed, account: Account) -> Placed:
    """Valuations a year apart show when the fiscal year ends: each origin's first is at its end."""
    months = distinct_months(placed.valuations)
    if placed.days is not None or usual_spacing(months) != 12 or placed.origins.length != 12:
        raise _ask_year_end()
    yearly = (placed.valuations % 12 == np.bincount(months % 12).argmax()) & ~np.isnan(placed.values)
    shift = int((placed.valuations - placed.origins.starts)[yearly].min()) - 12
    if abs(shift) >= 12:
        raise _ask_year_end()
    account.chose("Year end", f"{last_day(2000 * 12 + shift):%B}")
    return replace(placed, origins=placed.origins.shifted(shift))


def _in_grain(placed: Placed, data: Data) -> Placed:
    """Origins are grouped where that is asked, where they are loss dates, or where valuations are further apart."""
    origins = placed.origins
    if not origins.dated:
        return placed
    if data.grain:
        length = GRAIN_MONTHS[data.grain]
    elif origins.from_loss_dates or (placed.days is not None and origins.length == 1):
        length = 12
    elif origins.length < 12 and placed.days is None:
        length = max(origins.length, usual_spacing(distinct_months(placed.valuations)))
    else:
        length = origins.length
    if length < origins.length:
        raise InputError(
            f"Each origin in the file is a {period_name(origins.length)}, so it cannot be split. "
            "Choose a coarser origin grain.",
            "grain",
        )
    if length == origins.length:
        return placed
    return replace(placed, origins=origins.grouped(length, data.year_end), age_labels={})


def _with_short_diagonal(placed: Placed, data: Data, account: Account) -> Placed:
    """A valuation date inside the last period of a table of periods says that the period is incomplete."""
    if data.valuation is None or placed.exact or not placed.origins.dated:
        return placed
    valuation = end_of_month(data.valuation)
    months = distinct_months(placed.valuations[~np.isnan(placed.values)])
    if len(months) < 2 or not months[-2] < valuation < months[-1]:
        return placed
    if placed.age_labels and data.first_age is None:
        first = min(placed.age_labels)
        earlier = max(first - int(months[-1] - valuation), 1)
        raise Question(
            f"The ages put the latest diagonal at {last_day(months[-1])}, but it is valued at {last_day(valuation)}."
            f" Give the first age in months under [data]: "
            f"`first_age = {first}` if only the last diagonal is short, or "
            f"`first_age = {earlier}` if every diagonal is that much earlier. For fiscal years, give `year_end`.",
            "first_age",
            {first: "Only the last diagonal is short", earlier: "Every diagonal is earlier"},
        )
    account.tell(f"The last period is incomplete: its figures stand at {last_day(valuation)}.")
    valuations = np.where(placed.valuations == months[-1], valuation, placed.valuations)
    return replace(placed, valuations=valuations, age_labels={})
