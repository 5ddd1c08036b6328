"""What the steps have made of the joined claims, peril by peril. It is saved with the data set."""

from dataclasses import dataclass, replace
from datetime import date

import numpy as np

from engine.core.arrays import Array
from engine.core.results import Block

Figures = tuple[float, ...]
# Standard errors in half of a 95% interval.
Z_95 = 1.959964
# With fewer years than this, a trend rests mostly on what is assumed.
LEAST_TREND_YEARS = 3


class LargeClaim(Block):
    # Its row in the claims file.
    row: int
    year: int | None
    amount: float


class Capping(Block):
    """A peril's cap, and the evidence for it. Amounts are as reported."""

    cap: float | None = None
    automatic_cap: float | None = None
    typed_loading: float | None = None
    claims_capped: int = 0
    largest: tuple[LargeClaim, ...] = ()
    # Caps that might be chosen, with the number of claims above each and its loading.
    trial_caps: Figures = ()
    trial_counts: Figures = ()
    trial_loadings: Figures = ()


class Emergence(Block):
    """The share of the ultimate that is known at each age, in years since the loss or since the origin began."""

    ages: Figures
    shares: Figures
    # The factor that the rows with little yet known have in common.
    young_factor: float = 1


class Development(Block):
    """How a peril's claims are raised to ultimate."""

    # From the listing's report dates.
    counts: Emergence | None = None
    amounts: Emergence | None = None
    # From a reserving run, which takes the place of `amounts`.
    pattern: Emergence | None = None
    origin_months: int = 12
    # Factors on the amounts by year: those typed, and those that they replace.
    typed: dict[int, float] = {}
    automatic: dict[int, float] = {}

    @property
    def has_evidence(self) -> bool:
        """Whether anything says how the amounts develop."""
        return bool(self.amounts or self.pattern or self.typed)


class Rate(Block):
    """A yearly rate of change: 0.05 is 5% a year."""

    selected: float = 0
    automatic: float = 0
    # The peril's own fit and its 95% interval, if the data gives one.
    fitted: float | None = None
    low: float | None = None
    high: float | None = None
    # The weight on that fit, and the rate that takes the rest.
    credibility: float = 0
    complement: float = 0
    # For each of the trend's years, the level net of mix with the latest year's fitted level as 1, and its standard
    # error on the log scale.
    levels: tuple[float | None, ...] = ()
    errors: tuple[float | None, ...] = ()

    @property
    def is_break(self) -> bool:
        """Whether its fit is too steep to be a trend, and so has no weight."""
        return self.fitted is not None and self.credibility == 0


class Trend(Block):
    frequency: Rate
    severity: Rate
    years: tuple[int, ...] = ()
    # The average date of each year's exposure, as a year with a fraction.
    times: Figures = ()


class PerilRecord(Block):
    """One peril's columns and assumptions."""

    name: str
    count: str
    amount: str
    # The column that is zero on rows without this cover, and the column of the other rows' exposure.
    cover: str | None = None
    automatic_cover: str | None = None
    covered_exposure: str | None = None
    # What is added for the claims of the period that are on no row, as a share of those that are.
    unmatched_loading: float = 0
    # Whether it is no cover that is sold, so that its cost is a loading on the others.
    is_loading: bool = False
    capping: Capping = Capping()
    development: Development | None = None
    trend: Trend | None = None


class Repeats(Block):
    """The rows that repeat a policy and its period."""

    # Those that share the period, and the share of the exposure that this took away.
    shared_rows: int = 0
    exposure_removed: float = 0
    # Those that are taken to be risks of their own.
    kept_rows: int = 0
    # The share of the exposure in which a policy's periods partly overlap.
    overlap: float = 0
    # The first few, as the file numbers them.
    file_rows: tuple[int, ...] = ()


class CoverPremium(Block):
    """The column of one cover's premium."""

    name: str
    share: float
    # Those that it is named after.
    perils: tuple[str, ...]
    is_reviewed: bool


class CoverPremiums(Block):
    """A premium that is stated by cover. The covers that are not under review keep their premium."""

    covers: tuple[CoverPremium, ...] = ()
    # The perils that no premium is named after, and their claims over the premiums that are named after no peril.
    other_perils: tuple[str, ...] = ()
    other_loss_ratio: float = 0

    @property
    def reviewed(self) -> list[str]:
        return [cover.name for cover in self.covers if cover.is_reviewed]

    @property
    def passed(self) -> list[str]:
        return [cover.name for cover in self.covers if not cover.is_reviewed]

    @property
    def passed_share(self) -> float:
        return sum(cover.share for cover in self.covers if not cover.is_reviewed)


class Experience(Block):
    """The perils, and the dates and basis of their claims."""

    perils: tuple[PerilRecord, ...]
    # The columns of the totals, and of the exposure.
    count: str
    amount: str
    exposure: str | None
    policy: str = ""
    repeats: Repeats = Repeats()
    # The columns that say when a row was on risk: two dates, or else a year.
    start: str | None = None
    end: str | None = None
    end_covered: bool = True
    year: str | None = None
    is_underwriting_year: bool = False
    claims_have_underwriting_year: bool = False
    first_loss: date | None = None
    # If the claims file begins after the policies: when, as a year with a fraction.
    opening: float | None = None
    # The share of the exposure that was left out for lying before or after the claims file's period.
    unlisted_exposure: float = 0
    # The last day of the experience, and the last day on which a claim could have been reported.
    valuation: date | None = None
    reported_to: date | None = None
    # The claims file's columns that were added up, and whether they leave out case reserves.
    amount_columns: tuple[str, ...] = ()
    is_paid_only: bool = False
    report_date: str | None = None
    # The claims of the period that are on no row, their share of its cost, and whether they are loaded for.
    unmatched_count: int = 0
    unmatched_amount: float = 0
    unmatched_share: float = 0
    loads_unmatched: bool = False
    # Those of them whose policy is in the file, with no row for their date, and whether they are loaded for too.
    unexposed_count: int = 0
    unexposed_amount: float = 0
    loads_unexposed: bool = False
    # The years of loss of each kind.
    unexposed_years: tuple[int, ...] = ()
    unknown_policy_years: tuple[int, ...] = ()
    premiums: CoverPremiums = CoverPremiums()
    effective: date | None = None
    cost_level: date | None = None
    # The rating factors that the trends are net of.
    mix: tuple[str, ...] = ()

    @property
    def claim_columns(self) -> set[str]:
        """Those that hold counts and amounts."""
        return {self.count, self.amount, *(name for peril in self.perils for name in (peril.count, peril.amount))}


@dataclass(frozen=True)
class JoinedClaims:
    """The claims that are on a row, one by one and as reported. They are at hand only while the steps run."""

    # Each one's position in the table and among the perils, and its row in the claims file.
    rows: Array
    perils: Array
    file_rows: Array
    counts: Array
    amounts: Array
    # Blank where they are not known.
    loss_dates: Array
    report_dates: Array

    def where(self, keep: Array) -> "JoinedClaims":
        return JoinedClaims(**{name: values[keep] for name, values in vars(self).items()})

    def on_rows(self, rows: Array, row_count: int) -> "JoinedClaims | None":
        """After the table has kept only these rows. A claim cannot follow a row that is repeated."""
        positions = np.full(row_count, -1)
        positions[rows] = np.arange(len(rows))
        if (positions >= 0).sum() < len(rows):
            return None
        return replace(self, rows=positions[self.rows]).where(positions[self.rows] >= 0)
