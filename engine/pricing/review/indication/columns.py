"""Which columns an indication reads: those chosen, or else those so named."""

from dataclasses import dataclass

from engine.core.errors import InputError
from engine.data.dataset import Dataset
from engine.data.roles import EXPOSURE, is_excess_ratio, is_period, measures
from engine.prepare.cover import year_column
from engine.prepare.exposure import earned_premiums
from engine.prepare.perils import experience_of
from engine.pricing.review.indication.options import IndicationOptions
from engine.pricing.review.renewal_terms import premium_columns
from engine.reading.names import is_amount, is_count, is_id, says

ON_LEVEL = r"on ?level|current (rate|level)|\bcrl\b|\bol(f|ep)\b"
FACTOR = r"\b(factors?|index|olf)\b"
DEVELOPMENT = r"\b[lc]dfs?\b|develop\w* factor|\bdev factor|^development$|\bto ult|\batu\b"
NO_TOTAL = rf"{FACTOR}|\b(avg|average|mean|per|ratio|severity|frequency|pure|trend|weight)\b"
SPECIAL_LOSSES = r"(?<!non )(?<!ex )\b(cats?|catastroph\w*|excess|large)\b"


@dataclass(frozen=True)
class Columns:
    """Of a joined book, only the premium and the exposure are taken from here."""

    # They add up to the premium.
    premiums: tuple[str, ...]
    exposure: str | None
    year: str | None = None
    losses: str | None = None
    claims: str | None = None
    development: str | None = None
    on_level: str | None = None

    def described(self) -> str:
        """For the assumptions."""
        chosen = vars(self) | {"premiums": " + ".join(self.premiums)}
        return "; ".join(f"{role.replace('_', '-')}: {name}" for role, name in chosen.items() if name)


def columns_of(dataset: Dataset, options: IndicationOptions) -> Columns:
    """An error names the setting that would supply what is missing."""

    def chosen(setting: str, *patterns: str, among: list[str]) -> str | None:
        if name := getattr(options, setting):
            return dataset.find(name, setting)
        return next((name for pattern in patterns for name in among if says(name, pattern)), None)

    # One in doubt stays, so that the doubt is raised and the column is not quietly passed over.
    numbers = [name for name in dataset.names if dataset.is_number(name) or name in dataset.doubts]
    numbers = [name for name in numbers if not is_id(name) and not is_excess_ratio(name)]
    totals = [name for name in numbers if not says(name, f"{NO_TOTAL}|{DEVELOPMENT}")]
    premiums = _premiums(dataset, options, totals)
    if experience := experience_of(dataset):
        exposure = chosen("exposure_column", among=[]) or experience.exposure or measures(dataset).exposure
        return Columns(premiums=premiums, exposure=exposure)

    periods = [name for name in dataset.names if is_period(dataset, name) or says(name, r"^origin")]
    year = chosen("year_column", among=[]) or year_column(dataset) or next(iter(periods), None)
    if year is None:
        raise InputError(f"{dataset.name} has no column named as a year. Choose it.", "year_column")
    others = [name for name in totals if name not in (year, *premiums) and not says(name, "prem")]
    counts = [name for name in others if is_count(name) and not says(name, r"pol|expo|open|closed")]
    claims = chosen("claims_column", "claim|clm", "count", among=counts)
    amounts = [name for name in others if name != claims and not is_count(name) and not says(name, SPECIAL_LOSSES)]
    losses = chosen("losses_column", r"incurred|reported", r"\bult", r"\bloss|claim", among=amounts)
    losses = losses or next(filter(is_amount, amounts), None)
    if losses is None:
        raise InputError(
            f"{dataset.name} has no column named as losses. Choose it, or join the claims first.", "losses_column"
        )
    development = chosen("development_column", among=[])
    if not says(losses, r"\bult|developed"):
        development = chosen("development_column", DEVELOPMENT, among=numbers)
    ultimates = [name for name in amounts if says(name, r"\bult")]
    if ultimates and not development and not options.losses_column:
        losses = ultimates[0]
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


def _premiums(dataset: Dataset, options: IndicationOptions, totals: list[str]) -> tuple[str, ...]:
    """One at current rates, else an earned one, else the total or all the covers'."""
    if options.premium_column:
        return (dataset.find(options.premium_column, "premium_column"),)
    named = [name for name in totals if says(name, r"(?<!su)prem(?!ier|is)|^(ol|[gn])?ep$")]
    at_current_rates = [name for name in named if says(name, ON_LEVEL) and not says(name, "written")]
    earned = [name for name in named if says(name, r"(?<!un)earned|ep$")]
    for candidates in (at_current_rates, earned, earned_premiums(dataset)):
        if len(candidates) == 1:
            return (candidates[0],)
    try:
        return premium_columns(dataset)
    except InputError:
        raise InputError(f"{dataset.name} has several premiums. Choose the one earned.", "premium_column") from None
