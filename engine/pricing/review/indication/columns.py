"""Which columns an indication reads: those chosen, or else those so named."""

from dataclasses import dataclass

import pandas as pd

from engine.core.errors import InputError
from engine.data.dataset import Dataset
from engine.data.roles import EXPOSURE, is_excess_ratio, is_period, is_premium, measures
from engine.prepare.cover import year_column
from engine.prepare.exposure import earned_premiums
from engine.prepare.perils import experience_of
from engine.pricing.review.indication.options import IndicationOptions
from engine.pricing.review.renewal_terms import premium_columns
from engine.reading.names import is_amount, is_count, is_id, says

ON_LEVEL = r"on ?level|current (rate|level)|\bcrl\b|\bol(f|ep)\b"
FACTOR = r"\b(factors?|index|olf)\b"
ULTIMATE = r"\bult|^developed"
IBNR = r"\bibn[e]?r\b"
SHARE_DEVELOPED = r"^((percent|pct|share) (developed|reported|paid)|developed)$"
DEVELOPMENT = SHARE_DEVELOPED + r"|\b[lc]dfs?\b|develop\w* factor|\bdev factor|^development$|\bto ult|\batu\b"
NO_TOTAL = rf"{FACTOR}|\b(avg|average|mean|per|ratio|severity|frequency|pure|trend|weight)\b"
SPECIAL_LOSSES = r"(?<!non )(?<!ex )\b(cats?|catastroph\w*|excess|large)\b"


@dataclass(frozen=True)
class Columns:
    """Of a joined book, only the premium and the exposure are taken from here."""

    # They add up to the premium.
    premiums: tuple[str, ...]
    exposure: str | None
    year: str | None = None
    # They add up to the losses.
    losses: tuple[str, ...] = ()
    claims: str | None = None
    development: str | None = None
    on_level: str | None = None

    @property
    def is_ultimate(self) -> bool:
        """Whether the losses need no development."""
        return any(says(name, f"{ULTIMATE}|{IBNR}") for name in self.losses)

    def described(self) -> str:
        """For the assumptions."""
        chosen = {
            "year": self.year,
            "premium": " + ".join(self.premiums),
            "on-level factor": self.on_level,
            "exposure": self.exposure,
            "claims": self.claims,
            "losses": " + ".join(self.losses),
            "development": self.development,
        }
        return "; ".join(f"{role}: {name}" for role, name in chosen.items() if name)


def columns_of(dataset: Dataset, options: IndicationOptions) -> Columns:
    """An error names the setting that would supply what is missing."""

    def chosen(setting: str, *patterns: str, among: list[str]) -> str | None:
        if name := getattr(options, setting):
            return dataset.find(name, setting)
        return next((name for pattern in patterns for name in among if says(name, pattern)), None)

    numbers = [name for name in dataset.names if not is_id(name) and not is_excess_ratio(name)]
    numbers = [name for name in numbers if _holds_figures(dataset, name)]
    totals = [name for name in numbers if not says(name, f"{NO_TOTAL}|{DEVELOPMENT}")]
    premiums = _premiums(dataset, options, totals)
    if experience := experience_of(dataset):
        exposure = chosen("exposure_column", among=[]) or experience.exposure or measures(dataset).exposure
        return Columns(premiums=premiums, exposure=exposure)

    periods = [name for name in dataset.names if is_period(dataset, name) or says(name, r"^origin")]
    periods += [name for name in dataset.names if says(name, r"\b(year|fy)\b") and dataset.is_text(name)]
    year = (
        chosen("year_column", r"^(acc(ident)?|loss) ?(year|yr)|^ay$", among=periods)
        or year_column(dataset)
        or next(iter(periods), None)
    )
    if year is None:
        raise InputError(f"{dataset.name} has no column named as a year. Choose it.", "year_column")
    others = [name for name in totals if name not in (year, *premiums) and not says(name, "prem")]
    counts = [name for name in others if is_count(name) and not says(name, r"pol|expo|open|closed")]
    claims = chosen("claims_column", "claim|clm", "count", among=counts)
    amounts = [name for name in others if name != claims and not is_count(name) and not says(name, SPECIAL_LOSSES)]
    development = chosen("development_column", DEVELOPMENT, among=numbers)
    if options.losses_column:
        losses: tuple[str, ...] = (dataset.find(options.losses_column, "losses_column"),)
    else:
        losses = _losses(amounts, has_development=development is not None)
    if not losses:
        raise InputError(
            f"{dataset.name} has no column named as losses. Choose it, or join the claims first.", "losses_column"
        )
    if says(losses[0], ULTIMATE) and not options.development_column:
        development = None
    factors = [name for name in numbers if says(name, FACTOR) or name not in totals or says(name, r"^on ?level$")]
    on_level = chosen("on_level_column", among=[])
    if not any(says(name, ON_LEVEL) for name in premiums):
        on_level = chosen("on_level_column", ON_LEVEL, among=factors)
    units = rf"{EXPOSURE}|\b(car|house|policy|vehicle) years\b|^policies$|^policy count$"
    exposure = chosen("exposure_column", "earned.*expo", units, among=others)
    if not premiums and exposure is None:
        raise InputError(f"{dataset.name} has no column named as premium or exposure. Choose one.", "premium_column")
    return Columns(
        premiums=premiums,
        exposure=exposure,
        year=year,
        losses=losses,
        claims=claims,
        development=development,
        on_level=on_level,
    )


def _holds_figures(dataset: Dataset, name: str) -> bool:
    """One in doubt, or with a stray word, counts. Its fault is then raised, and it is not quietly passed over."""
    if dataset.is_number(name) or name in dataset.doubts:
        return True
    if not dataset.is_text(name):
        return False
    levels = dataset.stored(name).cat.categories.to_series()
    return bool(pd.to_numeric(levels, errors="coerce").notna().mean() >= 0.5)


def _losses(amounts: list[str], has_development: bool) -> tuple[str, ...]:
    """Ultimate losses, or as much of them as the table holds: reported, or paid and case, with IBNR and ALAE."""

    def named(pattern: str, but_not: str = rf"{IBNR}|^(\w+ )?alae$") -> list[str]:
        return [name for name in amounts if says(name, pattern) and not says(name, but_not)][:1]

    ultimate = named(ULTIMATE)
    case = named(r"\bcase\b|outstanding|\bo ?s\b|reserves?$")
    paid_and_case = named(r"\bpaid") + case if named(r"\bpaid") and case else []
    so_far = named("incurred|reported") or paid_and_case
    losses = so_far if so_far and has_development else ultimate or so_far
    losses = losses or named(r"\bloss|claim") or list(filter(is_amount, amounts))[:1]
    if not losses:
        return ()
    ibnr = [] if has_development or losses == ultimate else named(IBNR, but_not="incl")
    alae = [] if says(losses[0], r"\ba?lae\b") else named(r"^(\w+ )?alae$", but_not="^loss")
    return tuple(dict.fromkeys([*losses, *ibnr, *alae]))


def _premiums(dataset: Dataset, options: IndicationOptions, totals: list[str]) -> tuple[str, ...]:
    """One at current rates, else an earned one, else the total or all the covers'."""
    if options.premium_column:
        return (dataset.find(options.premium_column, "premium_column"),)
    named = [name for name in totals if is_premium(name) or says(name, "^olep$")]
    at_current_rates = [name for name in named if says(name, ON_LEVEL) and not says(name, "written")]
    earned = [name for name in named if says(name, r"(?<!un)earned|ep$")]
    for candidates in (at_current_rates, earned, earned_premiums(dataset)):
        if len(candidates) == 1:
            return (candidates[0],)
    try:
        return premium_columns(dataset) or tuple(named[:1])
    except InputError:
        raise InputError(f"{dataset.name} has several premiums. Choose the one earned.", "premium_column") from None
