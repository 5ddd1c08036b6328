"""What a file of renewals says beside its rating factors: each row's term, and the premium that it pays now."""

from dataclasses import dataclass

import numpy as np

from engine.core.arrays import Array
from engine.core.errors import Question, counted, listing
from engine.core.results import Check, Findings, info, warning
from engine.data.dataset import Dataset
from engine.data.experience import CoverPremiums
from engine.data.roles import is_annual, is_premium, measures
from engine.prepare.cover import END, START, Cover, date_column
from engine.prepare.cover_premiums import total_of
from engine.pricing.review.passed_premium import passed_premium
from engine.pricing.tariff.commercial import Risks
from engine.reading.names import says

# The premium of the term that is ending, under the names that systems give it.
EXPIRING = r"\b(current|expiring|existing|present|in ?force|old|last|prior|previous)\b"
TOTAL = r"\btot(al)?\b|\bgross\b|^gwp$"
# Premiums that nobody is charged, and parts of one that are no cover.
NOT_CHARGED = (
    r"\b(risk|pure|tariff|technical|market|competitor|new|proposed|rate|ratio|per|band|class|group|code|type|freq\w*"
    r"|change|tax|ipt|commission)\b"
)
# A term this near to a year is one: it was counted in days, or ends a day to either side of its anniversary.
NEARLY_A_YEAR = 1.5 / 365
# With fewer short or long terms than this, their premiums cannot show whether they are annual.
LEAST_ODD_TERMS = 5
RE_RATED = "the current tariff"


@dataclass(frozen=True)
class Renewals:
    """The rows to be priced, and what was made of their file."""

    risks: Risks
    # The columns that add up to the current premium. There are none if it was re-rated, or is unknown.
    premium_columns: tuple[str, ...]
    # Where the current premium came from, in words.
    premium_source: str
    findings: Findings


def read_renewals(
    dataset: Dataset,
    rates: Array,
    premium: tuple[str, ...],
    current_rates: Array | None,
    for_a_year: bool = False,
    passed: Array | float = 0.0,
) -> Renewals:
    """`rates` and `current_rates` are for a year. The latter stand in where there is no `premium` column.

    `passed` is the part of the premium that is not under review.
    """
    term, findings = _terms(dataset)
    rates = np.where(rates > 0, rates, np.nan)
    is_fleet = _is_fleet(dataset, term)
    if premium:
        current = _total_of(dataset, premium)
        source = " + ".join(premium)
        if not is_fleet and (all(map(is_annual, premium)) or _looks_annual(current, rates, term)):
            # A price and the premium beside it are always for the same time.
            notes = [info(f"{source} is annual, so each row is priced for a year.")] if (term != 1).any() else []
            findings = Findings(notes=notes, assumptions=[("Term priced", "A year, as the current premium is annual")])
            term = np.ones(len(term))
    elif current_rates is not None:
        current = current_rates * term
        source = RE_RATED
    else:
        current = np.full(len(rates), np.nan)
        source = ""
    if for_a_year and not is_fleet:
        current = current / term
        passed = passed / term
        term = np.ones(len(term))
        findings = Findings(assumptions=[("Term priced", "A year, against the premium for a year")])
    if source:
        findings += _without_premium(current, source, dataset.file_rows)
    risks = Risks(rate=rates, term=term, current=np.where(current > 0, current, np.nan), passed=passed)
    return Renewals(risks=risks, premium_columns=premium, premium_source=source, findings=findings)


@dataclass(frozen=True)
class AnnualPremium:
    """What each row now pays for a year, or NaN: in all, and for the covers under review."""

    whole: Array
    reviewed: Array


def annual_premium(dataset: Dataset, column: str | None, covers: CoverPremiums, in_force: bool) -> AnnualPremium:
    """The column is guessed unless it is named."""
    columns = (dataset.find(column, "current_premium"),) if column else likeliest_premium(dataset, in_force)[0]
    passed = passed_premium(covers, dataset, columns)
    risks = read_renewals(dataset, np.ones(len(dataset.frame)), columns, None, passed=passed).risks
    return AnnualPremium(whole=risks.current / risks.term, reviewed=(risks.current - risks.passed) / risks.term)


def premium_years(dataset: Dataset, premium: tuple[str, ...]) -> Array:
    """The time that each row's `premium` pays for."""
    return read_renewals(dataset, np.ones(len(dataset.frame)), premium, None).risks.term


def likeliest_premium(dataset: Dataset, in_force: bool = False) -> tuple[tuple[str, ...], list[Check]]:
    """Of several that may be the same premium, gross and net or written and earned, the customer pays the largest."""
    try:
        return premium_columns(dataset, in_force), []
    except Question as question:
        largest = max(question.answers.values(), key=lambda name: _total_of(dataset, (name,)).sum())
        title = f"'{largest}' is taken as the current premium"
        evidence = f"{question} This is the largest. Name the one that each renewal pays now."
        return (largest,), [Check(id="which_premium", title=title, evidence=evidence, setting="current_premium")]


def premium_columns(dataset: Dataset, in_force: bool = False) -> tuple[str, ...]:
    """The current premium by its name: one called current, else a total, else the only one, else all covers'.

    A renewal's last premium is its current one. That of a policy `in_force` is not.
    """
    names = [name for name in dataset.names if says(name, r"(?<!su)prem(?!ier|is)") or is_premium(name)]
    names = [name for name in names if not says(name, NOT_CHARGED) and not dataset.is_date(name)]
    # One in doubt stays, so that the doubt is raised and the caps are not quietly dropped.
    names = [name for name in names if dataset.is_number(name) or name in dataset.doubts or says(name, EXPIRING)]
    names = [name for name in names if dataset.stored(name).notna().any()]
    if in_force:
        names = [name for name in names if not says(name, r"\b(old|last|prior|previous)\b")]
    for pattern in (r"\bcurrent\b", EXPIRING, TOTAL):
        matching = [name for name in names if says(name, pattern)]
        names = matching or names
    if len(names) <= 1:
        return tuple(names)
    for name in names:
        rest = _total_of(dataset, tuple(other for other in names if other != name))
        if len(names) > 2 and np.isclose(dataset.numbers(name), rest, rtol=0.01).mean() > 0.9:
            return (name,)
    if any(says(name, rf"{TOTAL}|\b(net|written|earned|annual|final)\b") for name in names):
        raise Question(
            f"{dataset.name} has several premiums: {listing(names)}.", "current_premium", {name: name for name in names}
        )
    return tuple(names)


def _total_of(dataset: Dataset, names: tuple[str, ...]) -> Array:
    return total_of(dataset, names, "current_premium")


def _terms(dataset: Dataset) -> tuple[Array, Findings]:
    """In years: from the file's dates, else its exposure, which for a fleet counts every vehicle, else a year."""
    exposure = measures(dataset).exposure
    start = date_column(dataset, f"^(?!.*incept){START}") or date_column(dataset, f"{START}|renew")
    end = date_column(dataset, END)
    term = np.zeros(len(dataset.frame))
    if start and end and start != end:
        term = Cover.of(dataset, start, end, None).terms()
        source = f"'{start}' to '{end}'"
    if not _are_terms(term):
        if not exposure or not dataset.stored(exposure).median() > 0:
            return np.ones(len(dataset.frame)), Findings(assumptions=[("Term priced", "A year")])
        term = dataset.numbers(exposure)
        source = f"'{exposure}'"

    notes = []
    unknown = ~(term > 0)
    if unknown.any():
        rows = f"{counted(int(unknown.sum()), 'row')} (row {listing(dataset.file_rows[unknown], 5)})"
        notes.append(warning(f"{source} gives no term on {rows} of {dataset.name}, so a year is priced."))
    term = np.where(unknown | (abs(term - 1) < NEARLY_A_YEAR), 1.0, term)
    if odd := int((term != 1).sum()):
        text = (
            f"The term is not a year on {counted(odd, 'row')}. Their price, fixed expense and minimum are in "
            "proportion to it, and their risk premium is still a year's."
        )
        notes.append(info(text))
    return term, Findings(notes=notes, assumptions=[("Term priced", f"From {source}")])


def _is_fleet(dataset: Dataset, term: Array) -> bool:
    """Whether the terms are an exposure of several units to a row, which is no length of time."""
    exposure = measures(dataset).exposure
    if exposure is None or not (term > 1.5).mean() > 0.1:
        return False
    return bool(np.isclose(term, dataset.numbers(exposure)).mean() > 0.5)


def _are_terms(years: Array) -> bool:
    """Not the day or none from an expiry to its renewal, nor the many different years since a first inception."""
    long_spans = years[years > 1.5]
    is_tenure = len(long_spans) > 0.1 * len(years) and len(np.unique(long_spans.round())) > 2
    return bool((years > NEARLY_A_YEAR).any()) and not is_tenure


def _looks_annual(premium: Array, rates: Array, term: Array) -> bool:
    """Whether short and long terms pay about what a year does, and not in proportion to their length."""
    known = (premium > 0) & (rates > 0)
    annual = known & (term == 1)
    odd = known & (abs(np.log(term)) > np.log(4 / 3))
    if min(annual.sum(), odd.sum()) < LEAST_ODD_TERMS:
        return False
    usual = np.median(np.log(premium[annual] / rates[annual]))
    departure = np.log(premium[odd] / rates[odd]) - usual
    # Near 1 if premiums follow the term, and near 0 if they take no notice of it.
    return bool(np.median(departure / np.log(term[odd])) < 0.5)


def _without_premium(current: Array, source: str, file_rows: Array) -> Findings:
    """The rows that have no premium to change from."""
    lacking = ~(current > 0)
    notes = []
    if lacking.any():
        negative = int((current < 0).sum())
        text = (
            f"The current premium is blank or zero on {counted(int(lacking.sum()) - negative, 'row')} and negative on "
            f"{negative:,} (row {listing(file_rows[lacking], 5)}). They are priced as new business, with no cap, and "
            "are left out of the overall change."
        )
        notes.append(warning(text))
    return Findings(notes=notes, assumptions=[("Current premium taken from", source)])
